//! `DeviceHeap` behind a C interface, which `warpheap.cuh` declares and wraps in a class.
//!
//! A call that can fail returns null, or the error's message.

use std::ffi::{CString, c_char};
use std::ptr;
use warpheap_host::{DeviceHeap, HostHeap, Result};

/// A C string that the caller passes to [`warpheap_host_drop_text`], or null.
type Text = *mut c_char;

/// `warpheap::Figures` in the header: the main figures of a `warpheap_host::Report`.
#[repr(C)]
pub struct Figures {
    heap_bytes: u64,
    live_blocks: u64,
    live_bytes: u64,
    peak_bytes: u64,
    largest_free_run: u64,
    failed: u64,
    bad_frees: u64,
    recommended_bytes: u64,
}

fn text(words: impl ToString) -> Text {
    let words = words.to_string().replace('\0', "");
    CString::new(words).unwrap_or_default().into_raw()
}

fn message(result: Result<()>) -> Text {
    result.map_or_else(text, |()| ptr::null_mut())
}

/// Frees a text.
///
/// # Safety
/// It must come from this library, and not be used again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpheap_host_drop_text(text: Text) {
    // SAFETY: the caller's promise.
    drop(unsafe { CString::from_raw(text) });
}

/// Makes a heap in the calling thread's context.
#[unsafe(no_mangle)]
pub extern "C" fn warpheap_host_new(bytes: u64, heap: &mut Option<Box<DeviceHeap>>) -> Text {
    message(DeviceHeap::new(bytes).map(|made| *heap = Some(Box::new(made))))
}

/// Waits for all launches, and returns the heap's memory.
#[unsafe(no_mangle)]
pub extern "C" fn warpheap_host_drop(_heap: Box<DeviceHeap>) {}

/// The value that the device's calls take.
#[unsafe(no_mangle)]
pub extern "C" fn warpheap_host_bits(heap: &DeviceHeap) -> u64 {
    heap.to_bits()
}

/// [`DeviceHeap::check`], or [`DeviceHeap::check_expecting_none`].
#[unsafe(no_mangle)]
pub extern "C" fn warpheap_host_check(heap: &DeviceHeap, expect_none: bool) -> Text {
    message(if expect_none {
        heap.check_expecting_none()
    } else {
        heap.check()
    })
}

/// [`DeviceHeap::audit`].
#[unsafe(no_mangle)]
pub extern "C" fn warpheap_host_audit(heap: &DeviceHeap) -> Text {
    message(heap.audit())
}

/// [`HostHeap::reset`].
#[unsafe(no_mangle)]
pub extern "C" fn warpheap_host_reset(heap: &mut DeviceHeap) -> Text {
    message(heap.reset())
}

/// [`HostHeap::grow`].
#[unsafe(no_mangle)]
pub extern "C" fn warpheap_host_grow(heap: &mut DeviceHeap, bytes: u64) -> Text {
    message(heap.grow(bytes))
}

/// [`DeviceHeap::report`]: its main figures, and all of it as a table and as JSON.
#[unsafe(no_mangle)]
pub extern "C" fn warpheap_host_report(
    heap: &DeviceHeap,
    figures: &mut Figures,
    table: &mut Text,
    json: &mut Text,
) -> Text {
    message(heap.report().map(|report| {
        *figures = Figures {
            heap_bytes: report.heap_bytes,
            live_blocks: report.live_blocks,
            live_bytes: report.live_bytes,
            peak_bytes: report.peak_bytes,
            largest_free_run: report.largest_free_run,
            failed: report.failed,
            bad_frees: report.bad_frees,
            recommended_bytes: report.recommended_bytes,
        };
        (*table, *json) = (text(&report), text(report.to_json()));
    }))
}
