use super::network::WEIGHTS;

const LEARNING_RATE: f32 = 0.004;
const MEAN_DECAY: f32 = 0.9;
const SQUARE_DECAY: f32 = 0.999;
const EPSILON: f32 = 1e-8;

/// The Adam optimiser of Kingma and Ba.
#[derive(Clone)]
pub(super) struct Adam {
    means: Vec<f32>,
    squares: Vec<f32>,
    steps: i32,
}

impl Adam {
    pub(super) fn new() -> Self {
        Self {
            means: vec![0.0; WEIGHTS],
            squares: vec![0.0; WEIGHTS],
            steps: 0,
        }
    }

    pub(super) fn step(&mut self, weights: &mut [f32], gradient: &[f32]) {
        self.steps = self.steps.saturating_add(1);
        // Both averages start at zero, and are scaled up to make good that bias.
        let rate = LEARNING_RATE * (1.0 - SQUARE_DECAY.powi(self.steps)).sqrt()
            / (1.0 - MEAN_DECAY.powi(self.steps));
        let moments = self.means.iter_mut().zip(&mut self.squares);
        for ((weight, slope), (mean, square)) in weights.iter_mut().zip(gradient).zip(moments) {
            *mean = MEAN_DECAY * *mean + (1.0 - MEAN_DECAY) * slope;
            *square = SQUARE_DECAY * *square + (1.0 - SQUARE_DECAY) * slope * slope;
            *weight -= rate * *mean / (square.sqrt() + EPSILON);
        }
    }
}
