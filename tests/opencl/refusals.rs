//! OpenCL's own rules are met or named before the driver sees a call.

use cuda_params::interop::opencl::opencl3::error_codes::CL_INVALID_CONTEXT;
use cuda_params::interop::opencl::{self, Error, Rect, RectCopy};
use cuda_params::{Pitched, Rule, Side};

use crate::Cl;
use crate::common::Outcome;

#[test]
fn empty_copies_succeed_and_do_nothing() -> Outcome {
    let cl = Cl::open();
    let source = cl.buffer(&[1; 8]);
    let mut buffer = cl.buffer(&[2; 8]);
    for extent in [(0, 2, 2), (2, 0, 2), (2, 2, 0)] {
        let empty = Pitched::packed(1, extent)?;
        assert_eq!(RectCopy::new(empty, 8, empty, 8)?, None);
        opencl::read(&cl.queue, &source, empty, &mut [0_u8; 0])?;
        opencl::write(&cl.queue, &[0_u8; 0], &mut buffer, empty)?;
        opencl::copy(&cl.queue, &source, empty, &mut buffer, empty)?;
        opencl::copy_within(&cl.queue, &mut buffer, Pitched::packed(1, (2, 2, 2))?, 0, 0, extent)?;
    }
    opencl::write(&cl.queue, &[(); 4], &mut buffer, Pitched::packed(0, 4)?)?;
    assert_eq!(cl.bytes(&buffer), [2; 8]);
    Ok(())
}

#[test]
fn a_box_one_byte_past_its_buffer_is_refused() -> Outcome {
    let cl = Cl::open();
    let fits = Pitched::new(1, (2, 2), 6, 2)?;
    let past = Rect { offset_bytes: 1, layout: fits };
    let source = cl.buffer(&[1; 8]);
    let mut buffer = cl.buffer(&[2; 8]);
    let mut host = [3_u8; 4];
    for (side, outcome) in [
        (Side::Source, opencl::read(&cl.queue, &source, past, &mut host)),
        (Side::Destination, opencl::write(&cl.queue, &host, &mut buffer, past)),
        (Side::Source, opencl::copy(&cl.queue, &source, past, &mut buffer, fits)),
        (Side::Destination, opencl::copy(&cl.queue, &source, fits, &mut buffer, past)),
        (Side::Destination, opencl::copy_within(&cl.queue, &mut buffer, past, 0, 1, (1, 2))),
        (Side::Destination, opencl::copy_within(&cl.queue, &mut buffer, past, 0, 0, (2, 2))),
    ] {
        let Err(Error::Refused(refusal)) = outcome else { panic!("{outcome:?}") };
        let told = (refusal.rule, refusal.side, refusal.value, refusal.limit);
        assert_eq!(told, (Rule::BufferTooShort, Some(side), 8, 9));
    }
    assert_eq!((cl.bytes(&buffer), host), (vec![2; 8], [3; 4]));
    Ok(())
}

#[test]
fn ends_that_make_no_copy_are_named() -> Outcome {
    let square = Pitched::packed(4, (4, 4))?;
    let rule = |dst: Rect| RectCopy::new(square, 64, dst, usize::MAX).unwrap_err().rule;
    assert_eq!(rule(Pitched::packed(2, (4, 4))?.into()), Rule::ElementSize);
    assert_eq!(rule(Pitched::packed(4, (4, 5))?.into()), Rule::ExtentMismatch);
    assert_eq!(rule(Pitched::packed(4, 15)?.into()), Rule::BufferTooShort);
    assert_eq!(rule(Pitched::new(4, (4, 4), 16, usize::MAX)?.into()), Rule::SizeOverflow);
    let last = Rect { offset_bytes: usize::MAX, layout: square };
    assert_eq!(rule(last), Rule::SizeOverflow);
    assert_eq!(last.crop(1, 1).unwrap_err().rule, Rule::SizeOverflow);
    assert_eq!(RectCopy::within(square, 64, 0, 3, 2).unwrap_err().rule, Rule::OutOfBounds);
    Ok(())
}

#[test]
fn a_failed_call_is_named() -> Outcome {
    let cl = Cl::open();
    let other = Cl::open();
    let error =
        opencl::read(&cl.queue, &other.buffer(&[1]), Pitched::packed(1, 1)?, &mut [0_u8]).unwrap_err();
    assert_eq!(error, Error::Call { function: "clEnqueueReadBufferRect", code: CL_INVALID_CONTEXT });
    Ok(())
}
