#[path = "../../../collector/agent/api/numaprof.rs"]
mod numaprof;

const COUNT: usize = 786432;

extern "C" {
    fn observe(address: *const u64, bytes: usize);
    fn sched_setaffinity(pid: i32, bytes: usize, cpus: *const u64) -> i32;
}

fn main() {
    let arrays = vec![vec![7u64; COUNT]; 5];
    numaprof::place(arrays[0].as_ptr(), COUNT, &[1, 0, 0, 1]);
    numaprof::interleave(arrays[1].as_ptr(), COUNT, &[0, 1]);
    numaprof::place(arrays[2].as_ptr(), COUNT, &[9]);
    numaprof::huge_pages(arrays[3].as_ptr(), COUNT);
    assert_eq!(unsafe { sched_setaffinity(0, 8, &(1 << 2)) }, 0);
    numaprof::place_here(arrays[4].as_ptr(), COUNT);
    for array in &arrays {
        unsafe { observe(array.as_ptr(), COUNT * 8) };
        assert!(array.iter().all(|&value| value == 7));
    }
}
