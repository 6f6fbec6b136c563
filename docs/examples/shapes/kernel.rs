//! Trait objects on the device. A vtable from the host means nothing there, so the host sends plain
//! descriptions and each thread builds its own objects.

use crate::{Buf, View, kernel};
use warpheap::{Heap, HeapBox, unsize};

/// The shapes that each thread measures.
pub const SHAPES_PER_THREAD: usize = 6;

/// A shape as plain data.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Description {
    /// 0 for a circle, 1 for a rectangle, and 2 for a circular plate with a rectangular hole.
    pub kind: u32,
    /// Of the circle.
    pub radius: f32,
    /// Of the rectangle.
    pub sides: [f32; 2],
}

trait Shape {
    fn area(&self) -> f32;
}

struct Circle(f32);
struct Rectangle([f32; 2]);
/// It owns two other shapes, which are freed with it.
struct Cut<'h> {
    plate: HeapBox<'h, dyn Shape>,
    hole: HeapBox<'h, dyn Shape>,
}

impl Shape for Circle {
    fn area(&self) -> f32 {
        core::f32::consts::PI * self.0 * self.0
    }
}

impl Shape for Rectangle {
    fn area(&self) -> f32 {
        self.0[0] * self.0[1]
    }
}

impl Shape for Cut<'_> {
    fn area(&self) -> f32 {
        self.plate.area() - self.hole.area()
    }
}

fn build<'h>(heap: Heap<'h>, from: &Description) -> Option<HeapBox<'h, dyn Shape + 'h>> {
    Some(match from.kind {
        0 => unsize!(heap.boxed(Circle(from.radius))?),
        1 => unsize!(heap.boxed(Rectangle(from.sides))?),
        _ => unsize!(heap.boxed(Cut {
            plate: unsize!(heap.boxed(Circle(from.radius))?),
            hole: unsize!(heap.boxed(Rectangle(from.sides))?),
        })?),
    })
}

kernel! {
    /// Each thread builds a list of shapes, and adds up their areas.
    pub fn shapes(t, heap, descriptions: View<'a, Description>, areas: Buf<'a, f32>) {
        let mut scene = heap.vec();
        for description in &descriptions[t.index() * SHAPES_PER_THREAD..][..SHAPES_PER_THREAD] {
            let Some(shape) = build(heap, description) else { return };
            let Ok(()) = scene.push(shape) else { return };
        }
        areas.set(t.index(), scene.iter().map(|shape| shape.area()).sum());
    }
}
