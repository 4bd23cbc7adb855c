#![allow(dead_code)]
use std::sync::atomic::AtomicU64;

const COUNT: usize = 1024;

#[derive(Clone, Copy, Default)]
struct Point {
    x: f64,
    y: f64,
}

// The compiler puts these in another order.
#[derive(Default)]
struct Particle {
    flag: u8,
    position: Point,
    kind: u16,
    name: String,
    visits: AtomicU64,
}

#[derive(Clone)]
enum Shape {
    Dot(Point),
    Circle(Point, f64),
}

static mut FIXED: [Point; COUNT] = [Point { x: 0.0, y: 0.0 }; COUNT]; // @ y

extern "C" {
    fn hammer(first: *const u8, second: *const u8);
}

fn use_field<T>(first: &T, second: &T) {
    unsafe { hammer((first as *const T).cast(), (second as *const T).cast()) }
}

fn main() {
    let count = COUNT * std::env::args().count();
    let points = vec![Point { x: 1.0, y: 2.0 }; count]; // @ y
    use_field(&points[0].y, &points[1].y);
    let mut grown: Vec<Particle> = Vec::new();
    grown.resize_with(count, Particle::default); // @ kind
    use_field(&grown[0].kind, &grown[1].kind);
    let made: Vec<Particle> = (0..count).map(|_| Particle::default()).collect(); // @ visits
    use_field(&made[0].visits, &made[1].visits);
    let pairs = vec![(1u64, Point::default()); count]; // @ 1.x
    use_field(&pairs[0].1.x, &pairs[1].1.x);
    unsafe { use_field(&FIXED[0].y, &FIXED[1].y) };

    let shapes = vec![Shape::Dot(Point::default()); count]; // @ ?
    use_field(&shapes[0], &shapes[1]);
    let names = vec![String::new(); count]; // @ ?
    use_field(&names[0], &names[1]);
}
