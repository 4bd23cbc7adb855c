// See four_faults.c. A second and a third argument are the CPUs of the two threads.
// @imports

extern "C" {
    fn sched_setaffinity(pid: i32, bytes: usize, cpus: *const u64) -> i32;
}

fn argument(index: usize) -> Option<usize> {
    std::env::args().nth(index)?.parse().ok()
}

fn work(thread: usize, half: &[u64], table: &[u64]) -> u64 {
    if let Some(cpu) = argument(2 + thread) {
        assert_eq!(unsafe { sched_setaffinity(0, 8, &(1 << cpu)) }, 0);
    }
    let (mut sum, mut state) = (0u64, thread as u64 + 1);
    for _ in 0..24 {
        for value in half.iter().step_by(8) {
            sum += unsafe { std::ptr::read_volatile(value) };
        }
    }
    for _ in 0..table.len() {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1);
        sum += table[(state >> 33) as usize & (table.len() - 1)];
    }
    sum
}

fn main() {
    let n = argument(1).unwrap();
    let mut grid = vec![1u64; n];
    let mut table = vec![2u64; n];
    let (mut kept, mut sum) = (0, 0);
    for i in 0..n {
        kept += (i % 3 != 0) as u64;
        (grid[i], table[i]) = (kept, kept);
    }
    for step in 1..9 {
        let scratch = vec![step as u64; n / 2];
        sum += unsafe { std::ptr::read_volatile(&scratch[kept as usize % scratch.len()]) };
    }
    sum += std::thread::scope(|scope| {
        let second = scope.spawn(|| work(1, &grid[n / 2..], &table));
        work(0, &grid[..n / 2], &table) + second.join().unwrap()
    });
    println!("{kept} {sum}");
}
