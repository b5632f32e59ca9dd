//! The catalogue's formulas are what the standards define in real numbers.

use hvx_shuffle::internals::catalogue;
use hvx_shuffle::{Conversion, Layout};
use itertools::{Itertools, iproduct};

use crate::common::tools::random_bytes;

/// The weights of red and of blue in luma.
const BT601: [f64; 2] = [0.299, 0.114];
const BT709: [f64; 2] = [0.2126, 0.0722];

fn entry(name: &str) -> impl Fn(&[u8]) -> Vec<u8> {
    let conversion = Conversion::parse(catalogue::formula(name).unwrap(), Layout::new()).unwrap();
    move |record| conversion.apply_to_record(record, &[]).unwrap()
}

fn to_yuv([red, blue]: [f64; 2], rgb: [u8; 3]) -> [f64; 3] {
    let [r, g, b] = rgb.map(|own| f64::from(own) / 255.0);
    let y = red * r + (1.0 - red - blue) * g + blue * b;
    [
        16.0 + 219.0 * y,
        128.0 + 112.0 * (b - y) / (1.0 - blue),
        128.0 + 112.0 * (r - y) / (1.0 - red),
    ]
}

fn to_rgb([red, blue]: [f64; 2], yuv: [u8; 3]) -> [f64; 3] {
    let [y, u, v] = yuv.map(f64::from);
    let y = (y - 16.0) / 219.0;
    let (r, b) = (y + (v - 128.0) * (1.0 - red) / 112.0, y + (u - 128.0) * (1.0 - blue) / 112.0);
    [r, (y - red * r - blue * b) / (1.0 - red - blue), b].map(|own| 255.0 * own.clamp(0.0, 1.0))
}

#[test]
fn colours_are_within_a_level_and_a_half_of_the_real_ones() {
    type Real = fn([f64; 2], [u8; 3]) -> [f64; 3];
    let cases: [(&str, [f64; 2], Real); 4] = [
        ("rgb_to_bt601", BT601, to_yuv),
        ("rgb_to_bt709", BT709, to_yuv),
        ("bt601_to_rgb", BT601, to_rgb),
        ("bt709_to_rgb", BT709, to_rgb),
    ];
    let levels = (0..=255).step_by(15);
    for (name, weights, real) in cases {
        let convert = entry(name);
        for pixel in iproduct!(levels.clone(), levels.clone(), levels.clone()).map(<[u8; 3]>::from)
        {
            let mut pairs = convert(&pixel).into_iter().zip_eq(real(weights, pixel));
            assert!(
                pairs.all(|(own, real)| (f64::from(own) - real).abs() < 1.5),
                "{name} {pixel:?}"
            );
        }
    }
}

#[test]
fn subsampled_formats_share_the_chroma_of_their_pixels() {
    let [yuv, rgb, rgb709] = ["rgb_to_bt601", "bt601_to_rgb", "bt709_to_rgb"].map(entry);
    let [from_nv12, from_709, to_nv12, from_yuy2, to_yuy2] =
        ["nv12_to_rgb", "nv12_709_to_bgra", "rgb_to_nv12", "yuy2_to_rgb", "rgb_to_yuy2"].map(entry);
    let chroma = |pixels: &[u8]| {
        let count = pixels.len() / 3;
        let sum = |colour| {
            pixels.iter().skip(colour).step_by(3).map(|&own| usize::from(own)).sum::<usize>()
        };
        yuv(&[0, 1, 2].map(|colour| ((sum(colour) + count / 2) / count) as u8))[1..].to_vec()
    };
    for own in random_bytes(1, 12 * 50).chunks(12) {
        let pixels = own[..4].iter().map(|&y| [y, own[4], own[5]]).collect_vec();
        assert_eq!(from_nv12(&own[..6]), pixels.iter().flat_map(|own| rgb(own)).collect_vec());
        let bgra = pixels.iter().flat_map(|own| rgb709(own).into_iter().rev().chain([255]));
        assert_eq!(from_709(&own[..6]), bgra.collect_vec());
        assert_eq!(from_yuy2(&[own[0], own[4], own[1], own[5]]), from_nv12(&own[..6])[..6]);

        let lumas = own.chunks(3).map(|pixel| yuv(pixel)[0]).collect_vec();
        assert_eq!(to_nv12(own), [&lumas[..], &chroma(own)].concat());
        assert_eq!(
            to_yuy2(&own[..6]),
            lumas[..2].iter().copied().interleave(chroma(&own[..6])).collect_vec()
        );
    }
}

#[test]
fn depths_and_premultiplied_colours_are_the_nearest() {
    let nearest = |value: u32, from: f64, to: f64| (f64::from(value) * to / from).round();
    let [narrow, widen, premultiply] = ["u16_to_u8", "u8_to_u10", "premultiply"].map(entry);
    for x in 0..=u16::MAX {
        let [c, a] = x.to_le_bytes();
        assert_eq!(narrow(&[c, a]), [nearest(x.into(), 65535.0, 255.0) as u8]);
        assert_eq!(widen(&[c]), (nearest(c.into(), 255.0, 1023.0) as u16).to_le_bytes());
        assert_eq!(
            premultiply(&[c, 0, 255, a]),
            [nearest(c.into(), 255.0, a.into()) as u8, 0, a, a]
        );
    }
}
