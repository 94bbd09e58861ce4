/// Samples over which the fit is made.
const MEMORY: f64 = 2000.0;

/// Pulls weights towards zero, and keeps the equations solvable whatever the samples.
const RIDGE: f64 = 1.0;

/// A linear fit to recent samples, by ridge regression.
///
/// It keeps the normal equations and solves them afresh. Recursive least squares would be a little
/// cheaper, but its state blows up under constant input.
#[derive(Clone)]
pub(super) struct LeastSquares<const N: usize> {
    /// The lower triangle of XᵀX.
    products: Vec<[f64; N]>,
    /// Xᵀy.
    responses: [f64; N],
    weights: [f64; N],
}

impl<const N: usize> LeastSquares<N> {
    pub(super) fn new() -> Self {
        Self {
            products: vec![[0.0; N]; N],
            responses: [0.0; N],
            weights: [0.0; N],
        }
    }

    pub(super) fn apply(&self, features: &[f64; N]) -> f64 {
        dot(&self.weights, features)
    }

    /// Adds a sample, which takes effect at the next [`solve`](Self::solve).
    pub(super) fn add(&mut self, features: &[f64; N], target: f64, importance: f64) {
        let keep = 1.0 - MEMORY.recip();
        for (i, row) in self.products.iter_mut().enumerate() {
            let weighted = importance * features[i];
            for (product, feature) in row[..=i].iter_mut().zip(features) {
                *product = keep * *product + weighted * feature;
            }
            self.responses[i] = keep * self.responses[i] + weighted * target;
        }
    }

    /// Solves by Cholesky decomposition.
    pub(super) fn solve(&mut self) {
        let mut lower = self.products.clone();
        let mut weights = self.responses;
        for i in 0..N {
            let (done, rest) = lower.split_at_mut(i);
            let row = &mut rest[0];
            for (j, above) in done.iter().enumerate() {
                row[j] = (row[j] - dot(&row[..j], above)) / above[j];
            }
            row[i] = (row[i] + RIDGE - dot(&row[..i], row)).sqrt();
            weights[i] = (weights[i] - dot(&row[..i], &weights)) / row[i];
        }
        for (i, row) in lower.iter().enumerate().rev() {
            weights[i] /= row[i];
            for j in 0..i {
                weights[j] -= row[j] * weights[i];
            }
        }
        self.weights = weights;
    }
}

/// Over the length of the shorter slice.
fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_recovers_the_weights_of_correlated_features() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut fit = LeastSquares::new();
        let truth = [2.0, -1.0, 0.5, 0.0];
        for _ in 0..1000 {
            let shared = rng.f64();
            let features = [(); 4].map(|()| 100.0 * (shared + rng.f64()));
            fit.add(&features, dot(&truth, &features), 0.5 + rng.f64());
        }
        fit.solve();
        for (weight, truth) in fit.weights.into_iter().zip(truth) {
            assert!((weight - truth).abs() < 1e-4, "{weight} is not {truth}");
        }
    }
}
