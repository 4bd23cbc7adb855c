// Two arrays that only the inline chain tells apart.
fn main() {
    let count = (1 << 20) + std::env::args().count();
    let first = vec![1u64; count]; // @first
    let second = vec![2u64; count]; // @second
    println!("{:p} {:p}", first.as_ptr(), second.as_ptr());
}
