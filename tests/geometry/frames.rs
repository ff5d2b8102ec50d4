//! The planes of video frames.

use cuda_params::{Frame, Origin, Pitched, Rule};

use crate::layouts::{bytes_of, view_at};
use crate::{broken, bytes, positions};

const START: usize = 64;

#[test]
fn planes_follow_each_other_and_chroma_rounds_up() {
    for Origin { x: width, y: height, .. } in positions((6, 6)) {
        let picture = (width, height);
        let half = (width.div_ceil(2), height.div_ceil(2));
        let buffer = view_at::<u8>(START, Pitched::packed(1, 256).unwrap());
        let luma = width * height;
        let quarter = half.0 * half.1;
        macro_rules! check {
            ($frame:ident as $($plane:ident)+ = $sizes:expr) => {{
                let frame = Frame::$frame(picture);
                let ($($plane),+) = frame.planes(buffer).unwrap().into();
                let planes = [$(bytes_of($plane)),+];
                assert_eq!(planes.each_ref().map(Vec::len), $sizes);
                assert!(planes.concat().into_iter().eq(START..START + frame.span_bytes().unwrap()));
            }};
        }
        check!(nv12 as y uv = [luma, 2 * quarter]);
        check!(nv16 as y uv = [luma, 2 * half.0 * height]);
        check!(p010 as y uv = [2 * luma, 4 * quarter]);
        check!(yuv420 as y u v = [luma, quarter, quarter]);
        check!(yuv444 as y u v = [luma; 3]);
        check!(yuv420_16 as y u v = [2 * luma, 2 * quarter, 2 * quarter]);
        check!(yuv444_16 as y u v = [2 * luma; 3]);
    }
}

#[test]
fn a_pitched_plane_starts_after_the_last_row_s_padding() {
    let buffer = view_at::<u8>(START, Pitched::packed(1, 36).unwrap());
    let (_, chroma) = Frame::nv12((3, 3)).pitch_bytes(8).planes(buffer).unwrap();
    assert_eq!(bytes_of(chroma), [24, 25, 26, 27, 32, 33, 34, 35].map(|offset| START + offset));
}

#[test]
fn planes_are_accepted_if_they_fit_and_share_no_byte() {
    const LENGTH: usize = 24;
    let buffer = view_at::<u8>(START, Pitched::packed(1, LENGTH).unwrap());
    for Origin { x: width, y: height, z: luma_start } in positions((4, 4, 4)) {
        for Origin { x: luma_pitch, y: chroma_pitch, z: chroma_start } in positions((8, 8, LENGTH)) {
            let frame = Frame::nv12((width, height))
                .pitches_bytes([luma_pitch, chroma_pitch])
                .offsets_bytes([luma_start, chroma_start]);
            let planes = frame.planes(buffer).map(|(luma, chroma)| (bytes_of(luma), bytes_of(chroma)));
            let luma = Pitched::new(1, (width, height), luma_pitch, height);
            let chroma = Pitched::new(2, (width.div_ceil(2), height.div_ceil(2)), chroma_pitch, height);
            let (Ok(luma), Ok(chroma)) = (luma, chroma) else {
                assert_eq!(broken(planes), Some(Rule::PitchBelowRow));
                continue;
            };
            let luma = bytes(START + luma_start, luma);
            let chroma = bytes(START + chroma_start, chroma);
            if luma.iter().chain(&chroma).any(|byte| *byte >= START + LENGTH) {
                assert_eq!(broken(planes), Some(Rule::BufferTooShort));
                continue;
            }
            let share = luma.iter().any(|byte| chroma.contains(byte));
            let expected = if share { Err(Rule::PlanesOverlap) } else { Ok((luma, chroma)) };
            assert_eq!(planes.map_err(|refusal| refusal.rule), expected, "{frame:?}");
        }
    }
}

#[test]
fn chroma_pitches_follow_the_lumas() {
    let i420 = Frame::yuv420((100, 60));
    assert_eq!(
        [i420.luma_pitch_bytes(128), i420.pitches_bytes([128; 3])].map(|frame| frame.span_bytes()),
        [Ok(11_506), Ok(15_282)]
    );
    assert_eq!(i420.luma_pitch_bytes(101), i420.pitches_bytes([101, 51, 51]));
    let deep = Frame::yuv420_16((5, 2));
    let nv12 = Frame::nv12((100, 60));
    let full = Frame::yuv444((100, 60));
    assert_eq!(deep.luma_pitch_bytes(10), deep.pitches_bytes([10, 6, 6]));
    assert_eq!(nv12.luma_pitch_bytes(128), nv12.pitch_bytes(128));
    assert_eq!(full.luma_pitch_bytes(128), full.pitch_bytes(128));
}

#[test]
fn a_crop_holds_the_samples_of_its_pixels_on_every_plane() {
    let buffer = view_at::<u8>(START, Pitched::packed(1, 256).unwrap());
    let frame = Frame::yuv420((5, 5)).luma_pitch_bytes(8);
    let whole = frame.planes(buffer).unwrap();
    for (Origin { x, y, .. }, size) in
        positions((6, 6)).flat_map(|origin| positions((6, 6)).map(move |size| (origin, size)))
    {
        let width = size.x + 1;
        let height = size.y + 1;
        let crop = frame.crop((x, y), (width, height));
        if x + width > 5 || y + height > 5 {
            assert_eq!(crop.unwrap_err().rule, Rule::OutOfBounds);
        } else if x % 2 == 1 || y % 2 == 1 {
            assert_eq!(crop.unwrap_err().rule, Rule::WithinChroma);
        } else {
            for ((part, plane), step) in
                crop.unwrap().planes(buffer).unwrap().into_iter().zip(whole).zip([1, 2, 2])
            {
                let expected =
                    plane.crop((x / step, y / step), (width.div_ceil(step), height.div_ceil(step))).unwrap();
                assert_eq!(bytes_of(part), bytes_of(expected));
            }
        }
    }
    // Its chroma has every row.
    assert!(Frame::nv16((4, 4)).crop((2, 1), (2, 2)).is_ok());
}

#[test]
fn one_pitch_does_not_describe_planar_420() {
    let buffer = view_at::<u8>(START, Pitched::packed(1, 256).unwrap());
    assert_eq!(broken(Frame::yuv420((4, 4)).pitch_bytes(8).planes(buffer)), Some(Rule::AmbiguousPitch));
    assert_eq!(broken(Frame::yuv420_16((4, 4)).pitch_bytes(8).span_bytes()), Some(Rule::AmbiguousPitch));
}

#[test]
fn a_crop_may_come_before_the_pitches_and_offsets_or_after_another() {
    let buffer = view_at::<u8>(START, Pitched::packed(1, 256).unwrap());
    let laid_out = |frame: Frame<u8, 3>| frame.luma_pitch_bytes(16).offsets_bytes([0, 128, 192]);
    let whole = Frame::yuv420((8, 8));
    let planes = |frame: Frame<u8, 3>| frame.planes(buffer).unwrap().map(bytes_of);
    let expected = planes(laid_out(whole).crop((4, 2), (2, 2)).unwrap());
    assert_eq!(expected[1], [START + 128 + 8 + 2]);
    assert_eq!(planes(laid_out(whole.crop((4, 2), (2, 2)).unwrap())), expected);
    assert_eq!(planes(laid_out(whole.crop((2, 2), (6, 6)).unwrap()).crop((2, 0), (2, 2)).unwrap()), expected);
}
