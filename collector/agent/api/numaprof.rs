//! Places the memory of a `Vec` or a slice. Copy this file beside the crate's root.
//!
//! The functions work with or without numaprof, and numaprof.h explains each. They take the address
//! of the first element and a count of elements. They never read or write those, so they are safe
//! with any arguments.
#![allow(dead_code)]

use std::os::raw::{c_int, c_long, c_uint, c_ulong};

extern "C" {
    fn syscall(number: c_long, ...) -> c_long;
    fn getpagesize() -> c_int;
    fn madvise(start: usize, bytes: usize, advice: c_int) -> c_int;
}

/// mbind, set_mempolicy, get_mempolicy and getcpu.
#[cfg(target_arch = "x86_64")]
const CALLS: [c_long; 4] = [237, 238, 239, 309];
#[cfg(any(target_arch = "aarch64", target_arch = "riscv64"))]
const CALLS: [c_long; 4] = [235, 237, 236, 168];

const MBIND: c_long = CALLS[0];
const SET_POLICY: c_long = CALLS[1];
const GET_POLICY: c_long = CALLS[2];
const GETCPU: c_long = CALLS[3];

// The kernel's MPOL_ and MADV_ numbers.
const DEFAULT: usize = 0;
const PREFERRED: usize = 1;
const INTERLEAVE: usize = 3;
const MOVE: usize = 2;
const HUGEPAGE: c_int = 14;
const NOHUGEPAGE: c_int = 15;
const COLD: c_int = 20;
const COLLAPSE: c_int = 25;

const NODES: usize = 1024;
const WORD_BITS: usize = c_ulong::BITS as usize;

type Mask = [c_ulong; NODES / WORD_BITS];

/// The start and the bytes of one of `pieces` equal pieces of the elements' whole pages.
fn piece<T>(first: *const T, count: usize, index: usize, pieces: usize) -> (usize, usize) {
    let page = unsafe { getpagesize() } as usize;
    let bytes = count.saturating_mul(std::mem::size_of::<T>());
    let start = (first as usize).saturating_add(page - 1) / page;
    let pages = ((first as usize).saturating_add(bytes) / page).saturating_sub(start);
    let (begin, end) = (pages * index / pieces, pages * (index + 1) / pieces);
    ((start + begin) * page, (end - begin) * page)
}

fn mask_of(nodes: &[usize]) -> Mask {
    let mut mask = Mask::default();
    for node in nodes.iter().filter(|&&node| node < NODES) {
        mask[node / WORD_BITS] |= 1 << (node % WORD_BITS);
    }
    mask
}

fn bind((start, bytes): (usize, usize), mode: usize, mask: Mask) {
    if mode == DEFAULT || mask != Mask::default() {
        unsafe { syscall(MBIND, start, bytes, mode, mask.as_ptr(), NODES + 1, MOVE) };
    }
}

fn advise((start, bytes): (usize, usize), advice: c_int) {
    unsafe { madvise(start, bytes, advice) };
}

/// A huge page moves as a whole. Calling one of its small pages cold makes the kernel split it.
fn split_at(address: usize) {
    let page = unsafe { getpagesize() } as usize;
    if address % (page * page / 8) != 0 {
        advise((address, page), COLD);
    }
}

pub fn place_here<T>(first: *const T, count: usize) {
    let mut node = NODES as c_uint;
    unsafe { syscall(GETCPU, 0usize, &mut node as *mut c_uint, 0usize) };
    place(first, count, &[node as usize]);
}

pub fn place<T>(first: *const T, count: usize, nodes: &[usize]) {
    for (index, &node) in nodes.iter().enumerate() {
        let range = piece(first, count, index, nodes.len());
        split_at(range.0);
        split_at(range.0 + range.1);
        bind(range, PREFERRED, mask_of(&[node]));
    }
}

/// Only the default policy moves every page, to where the thread's policy wants it.
pub fn interleave<T>(first: *const T, count: usize, nodes: &[usize]) {
    let (range, mask) = (piece(first, count, 0, 1), mask_of(nodes));
    let (mut mode, mut before): (c_int, _) = (0, Mask::default());
    let (mode_at, before_at) = (&mut mode as *mut c_int, before.as_mut_ptr());
    if unsafe { syscall(GET_POLICY, mode_at, before_at, NODES + 1, 0usize, 0usize) } != 0
        || unsafe { syscall(SET_POLICY, INTERLEAVE, mask.as_ptr(), NODES + 1) } != 0
    {
        return;
    }
    bind(range, DEFAULT, Mask::default());
    unsafe { syscall(SET_POLICY, mode as usize, before.as_ptr(), NODES + 1) };
    bind(range, INTERLEAVE, mask);
}

pub fn huge_pages<T>(first: *const T, count: usize) {
    advise(piece(first, count, 0, 1), HUGEPAGE);
    advise(piece(first, count, 0, 1), COLLAPSE);
}

pub fn small_pages<T>(first: *const T, count: usize) {
    advise(piece(first, count, 0, 1), NOHUGEPAGE);
}
