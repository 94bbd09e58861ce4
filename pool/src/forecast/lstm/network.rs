//! One LSTM layer and a linear output, with their gradients.

/// Values read at each step. Several at once reach further back for the same work.
const INPUTS: usize = 8;
const STEPS: usize = 12;
pub(super) const WINDOW: usize = INPUTS * STEPS;
const CELLS: usize = 16;

/// What the gates see: the inputs, the last hidden state, and a 1 for the bias.
const SOURCES: usize = INPUTS + CELLS + 1;

/// A row of gate weights for each source, then one that holds the output's weights and bias.
const ROWS: usize = SOURCES + 1;
pub(super) const WEIGHTS: usize = ROWS * 4 * CELLS;

const FORGET: usize = 0;
const INPUT: usize = 1;
const OUTPUT: usize = 2;
const CANDIDATE: usize = 3;

type Cells = [f32; CELLS];
type Gates = [Cells; 4];

/// The weights of a network, or a gradient with respect to them.
#[derive(Clone)]
pub(super) struct Network(Box<[Gates; ROWS]>);

/// What the backward pass needs to know of one step.
#[derive(Clone, Copy, Default)]
struct Step {
    sources: [f32; SOURCES],
    gates: Gates,
    memory_before: Cells,
    squashed_memory: Cells,
}

impl Network {
    pub(super) fn zero() -> Self {
        Self(Box::new([Gates::default(); ROWS]))
    }

    pub(super) fn random(rng: &mut fastrand::Rng) -> Self {
        let mut network = Self::zero();
        let bound = (CELLS as f32).sqrt().recip();
        network
            .weights_mut()
            .fill_with(|| bound * (2.0 * rng.f32() - 1.0));
        // Remember by default, so that gradients reach the early steps from the start.
        network.0[SOURCES - 1][FORGET] = [1.0; CELLS];
        network
    }

    pub(super) fn weights(&self) -> &[f32] {
        self.0.as_flattened().as_flattened()
    }

    pub(super) fn weights_mut(&mut self) -> &mut [f32] {
        self.0.as_flattened_mut().as_flattened_mut()
    }

    pub(super) fn output(&self, inputs: &[f32; WINDOW]) -> f32 {
        self.read_out(&self.forward(inputs).1)
    }

    /// Adds the gradient of half the squared error on one sample, by back-propagation through time.
    pub(super) fn add_gradient(&self, inputs: &[f32; WINDOW], target: f32, gradient: &mut Self) {
        let (steps, hidden) = self.forward(inputs);
        let error = self.read_out(&hidden) - target;
        let [d_weights, d_bias, ..] = &mut gradient.0[SOURCES];
        add_scaled(d_weights, error, &hidden);
        d_bias[0] += error;

        let mut d_hidden = self.0[SOURCES][0].map(|weight| weight * error);
        let mut d_memory = Cells::default();
        for step in steps.iter().rev() {
            let [forget, input, output, candidate] = &step.gates;
            // With respect to each gate's sum, before its activation.
            let mut d_gates = Gates::default();
            for c in 0..CELLS {
                let squashed = step.squashed_memory[c];
                let d_cell = d_memory[c] + d_hidden[c] * output[c] * tanh_slope(squashed);
                d_gates[FORGET][c] = d_cell * step.memory_before[c] * sigmoid_slope(forget[c]);
                d_gates[INPUT][c] = d_cell * candidate[c] * sigmoid_slope(input[c]);
                d_gates[OUTPUT][c] = d_hidden[c] * squashed * sigmoid_slope(output[c]);
                d_gates[CANDIDATE][c] = d_cell * input[c] * tanh_slope(candidate[c]);
                d_memory[c] = d_cell * forget[c];
            }
            for (row, &source) in gradient.0.iter_mut().zip(&step.sources) {
                add_scaled(row.as_flattened_mut(), source, d_gates.as_flattened());
            }
            for (d_hidden, row) in d_hidden.iter_mut().zip(&self.0[INPUTS..]) {
                *d_hidden = dot(row, &d_gates);
            }
        }
    }

    /// Returns every step, and the last hidden state.
    fn forward(&self, inputs: &[f32; WINDOW]) -> ([Step; STEPS], Cells) {
        let mut steps = [Step::default(); STEPS];
        let (mut hidden, mut memory) = (Cells::default(), Cells::default());
        for (step, inputs) in steps.iter_mut().zip(inputs.chunks_exact(INPUTS)) {
            step.sources[..INPUTS].copy_from_slice(inputs);
            step.sources[INPUTS..SOURCES - 1].copy_from_slice(&hidden);
            step.sources[SOURCES - 1] = 1.0;
            step.memory_before = memory;
            for (row, &source) in self.0.iter().zip(&step.sources) {
                add_scaled(step.gates.as_flattened_mut(), source, row.as_flattened());
            }
            let [forget, input, output, candidate] = &mut step.gates;
            for c in 0..CELLS {
                forget[c] = sigmoid(forget[c]);
                input[c] = sigmoid(input[c]);
                output[c] = sigmoid(output[c]);
                candidate[c] = tanh(candidate[c]);
                memory[c] = forget[c] * memory[c] + input[c] * candidate[c];
                step.squashed_memory[c] = tanh(memory[c]);
                hidden[c] = output[c] * step.squashed_memory[c];
            }
        }
        (steps, hidden)
    }

    fn read_out(&self, hidden: &Cells) -> f32 {
        let [weights, bias, ..] = &self.0[SOURCES];
        bias[0]
            + weights
                .iter()
                .zip(hidden)
                .map(|(weight, value)| weight * value)
                .sum::<f32>()
    }
}

fn add_scaled(sums: &mut [f32], factor: f32, values: &[f32]) {
    for (sum, value) in sums.iter_mut().zip(values) {
        *sum += factor * value;
    }
}

/// Summed cell by cell first, which the compiler can vectorise.
fn dot(a: &Gates, b: &Gates) -> f32 {
    let mut sums = Cells::default();
    for (a, b) in a.iter().zip(b) {
        for c in 0..CELLS {
            sums[c] += a[c] * b[c];
        }
    }
    sums.iter().sum()
}

/// Lambert's continued fraction, within 10⁻⁴ of tanh. Unlike `f32::tanh` it vectorises.
fn tanh(x: f32) -> f32 {
    let x = x.clamp(-4.97, 4.97);
    let square = x * x;
    x * (135_135.0 + square * (17_325.0 + square * (378.0 + square)))
        / (135_135.0 + square * (62_370.0 + square * (3_150.0 + square * 28.0)))
}

fn sigmoid(x: f32) -> f32 {
    0.5 + 0.5 * tanh(0.5 * x)
}

fn tanh_slope(output: f32) -> f32 {
    1.0 - output * output
}

fn sigmoid_slope(output: f32) -> f32 {
    output * (1.0 - output)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_gradient_matches_a_central_difference() {
        const NUDGE: f32 = 0.01;
        let mut rng = fastrand::Rng::with_seed(1);
        let mut network = Network::random(&mut rng);
        let inputs = [(); WINDOW].map(|()| 4.0 * rng.f32() - 2.0);
        let target = 1.5;
        let mut gradient = Network::zero();
        network.add_gradient(&inputs, target, &mut gradient);

        for (index, &slope) in gradient.weights().iter().enumerate() {
            let weight = network.weights()[index];
            let [above, below] = [NUDGE, -NUDGE].map(|nudge| {
                network.weights_mut()[index] = weight + nudge;
                0.5 * f64::from(network.output(&inputs) - target).powi(2)
            });
            network.weights_mut()[index] = weight;
            let measured = (above - below) as f32 / (2.0 * NUDGE);
            let tolerance = 3e-5 + 2e-3 * slope.abs();
            assert!(
                (slope - measured).abs() < tolerance,
                "{index}: {slope} is not {measured}"
            );
        }
        let telling = gradient
            .weights()
            .iter()
            .filter(|slope| slope.abs() > 3e-4)
            .count();
        assert!(
            telling > WEIGHTS * 3 / 4,
            "only {telling} slopes are well above the tolerance"
        );
    }

    #[test]
    fn the_fast_tanh_is_close_and_bounded() {
        for x in (-2000..=2000).map(|step| step as f32 / 100.0) {
            assert!(
                (tanh(x) - x.tanh()).abs() < 1e-4 && tanh(x).abs() <= 1.0,
                "at {x}"
            );
        }
    }
}
