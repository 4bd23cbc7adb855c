// The ways in which Rust programs get their arrays, with marks as in shapes.c.

struct Grid {
    cells: Vec<f64>,
    flags: Vec<u8>,
}

struct Solver {
    history: Vec<f64>,
    weights: Vec<f64>,
}

/// Makes the compiler keep a block.
fn keep<T>(items: &[T]) {
    unsafe { std::ptr::read_volatile(&items.as_ptr()) };
}

#[inline(never)]
fn zeros(n: usize) -> Vec<f64> {
    vec![0.0; n]
}

#[inline(never)]
fn ramp(n: usize) -> Option<Vec<f64>> {
    let mut values = Vec::with_capacity(n);
    values.extend((0..n).map(|i| i as f64));
    Some(values)
}

#[inline(never)]
fn fill(out: &mut Vec<f64>, n: usize) {
    out.resize(n, 1.0);
}

#[inline(never)]
fn smooth(values: &[f64]) -> f64 {
    let work = values.to_vec(); // @ work
    keep(&work);
    work[0]
}

impl Grid {
    #[inline(never)]
    fn new(n: usize) -> Self {
        let flags = vec![1; n];
        Grid {
            cells: zeros(n),
            flags,
        }
    }
}

impl Solver {
    #[inline(never)]
    fn new(n: usize) -> Solver {
        Solver {
            history: Vec::new(),
            weights: vec![1.0; n], // @ weights
        }
    }

    #[inline(never)]
    fn remember(&mut self, n: usize) {
        self.history.reserve(n); // @ self.history
    }
}

fn main() {
    let n = 4096 * std::env::args().count(); // @ ?
    let plain = vec![1.0; n]; // @ plain
    let mut pushed: Vec<u64> = Vec::new();
    for i in 0..n {
        pushed.push(i as u64); // @ pushed
    }
    let squares: Vec<u64> = pushed.iter().map(|i| i * i).collect(); // @ squares
    let copy = plain.clone(); // @ copy
    let boxed = vec![2.0; n].into_boxed_slice(); // @ boxed
    let wrapped = zeros(n); // @ wrapped < zeros
    let unwrapped = ramp(n).unwrap(); // @ unwrapped < ramp
    let mut filled = Vec::new();
    fill(&mut filled, n); // @ filled < fill
    let old = Grid::new(n); // @ old.flags < new; old.cells < zeros new
    let new = Grid::new(n); // @ new.flags < new; new.cells < zeros new
    let mut solver = Solver::new(n);
    solver.remember(n);
    keep(&[smooth(&plain), smooth(&copy)]);
    for values in [&wrapped, &unwrapped, &filled, &old.cells, &new.cells] {
        keep(values);
    }
    keep(&[&old.flags, &new.flags]);
    keep(&[&solver.history, &solver.weights]);
    keep(&squares);
    keep(&boxed);
}
