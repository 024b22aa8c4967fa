//! Runs of the programs in `testdata/programs/mixed` and `stripped`.
//!
//! Return addresses follow real calls, and samples fall on real instructions. Both are given as a function's start,
//! which is the same in both folders, plus an offset.

use super::super::simulator::{Program, Script, Workload, windows};
use super::super::{Image, MS, US};
use super::machine;

const PARSE_TOKEN: u64 = 0x1000;
const PARSE_DOCUMENT: u64 = 0x1050;
const MEASURE_TEXT: u64 = 0x10C0;
const LAYOUT_PAGE: u64 = 0x1120;
const RUN_RENDERER: u64 = 0x1180;
const VIEWER_MAIN: u64 = 0x11F0;

const SAVE_IMAGE: u64 = 0x1000;
const RENDER_MAIN: u64 = 0x1030;
const DRAW_SCENE: u64 = 0x1070;
const FILL: u64 = 0x10C0;
const SHADE_ROW: u64 = 0x10F0;

const CODEC_ENCODE: u64 = 0x1000;
const TRANSFORM_BLOCK: u64 = 0x1060;
const CODEC_CHECKSUM: u64 = 0x1350;
const PACK_BITS: u64 = 0x1390;

const DOCUMENT: &str = r"C:\Users\demo\Documents\report.txt";

/// viewer.exe, render.exe and codec.dll from `folder`.
pub fn mixed_images(folder: &str) -> [Image; 3] {
    [("viewer", "exe", 0x7FF7_1200_0000), ("render", "exe", 0x7FF6_8400_0000), ("codec", "dll", 0x6A00_0000)].map(
        |(stem, extension, base)| {
            Image::from_map(&format!("{folder}/{stem}.map"), &format!(r"C:\src\demo\{stem}.{extension}"), base)
        },
    )
}

fn addresses(image: &Image, function: u64, offsets: &[u64]) -> Vec<u64> {
    offsets.iter().map(|offset| image.at(function + offset)).collect()
}

fn parse(script: Script, viewer: &Image, time: u64) -> Script {
    let in_main = viewer.at(VIEWER_MAIN + 0x10);
    script
        .at(&[in_main])
        .open(DOCUMENT)
        .read(DOCUMENT, 0x10_0000, 14 * MS)
        .close(DOCUMENT)
        .compute_in(time / 10, &addresses(viewer, PARSE_DOCUMENT, &[0x26, 0x32]))
        .at(&[viewer.at(PARSE_DOCUMENT + 0x40), in_main])
        // Twice in the loop's own line, once in the inlined is_space, twice in the inlined hash_step.
        .compute_in(time * 9 / 10, &addresses(viewer, PARSE_TOKEN, &[0x2B, 0x35, 0x17, 0x28, 0x2F]))
}

/// layout_page calls itself, so measure_text runs at three depths.
fn lay_out(script: Script, viewer: &Image, time: u64) -> Script {
    script.repeat(3, |script, depth| {
        let mut stack = vec![viewer.at(LAYOUT_PAGE + 0x39)];
        stack.extend((0..depth).map(|_| viewer.at(LAYOUT_PAGE + 0x24)));
        stack.push(viewer.at(VIEWER_MAIN + 0x21));
        // The last is in the inlined is_space.
        script.at(&stack).compute_in(time / 3, &addresses(viewer, MEASURE_TEXT, &[0x20, 0x35, 0x3A, 0x26]))
    })
}

fn renderer(render: &Image, codec: &Image) -> Program {
    let (drawing, saving) = (render.at(RENDER_MAIN + 0x1B), render.at(RENDER_MAIN + 0x25));
    let (encoding, output) = (render.at(SAVE_IMAGE + 0x14), r"C:\Users\demo\Documents\report.img");
    let main = Script::new()
        .at(&[render.at(DRAW_SCENE + 0x12), drawing])
        .compute_in(30 * MS, &addresses(render, FILL, &[0x10, 0x14, 0x17]))
        .at(&[render.at(DRAW_SCENE + 0x2D), drawing])
        // Once in its own line, three times in the inlined blend, once in clamp inside that.
        .compute_in(300 * MS, &addresses(render, SHADE_ROW, &[0x20, 0x34, 0x38, 0x3B, 0x47]))
        .at(&[codec.at(CODEC_ENCODE + 0x2C), encoding, saving])
        .hard_fault(&codec.path, 4 * MS)
        // The last is in the inlined quantize.
        .compute_in(480 * MS, &addresses(codec, TRANSFORM_BLOCK, &[0x53, 0x57, 0x5E, 0x62, 0x6A, 0x297]))
        .at(&[codec.at(CODEC_ENCODE + 0x31), encoding, saving])
        .compute_in(110 * MS, &addresses(codec, PACK_BITS, &[0x20, 0x23]))
        .at(&[render.at(SAVE_IMAGE + 0x24), saving])
        .compute_in(20 * MS, &addresses(codec, CODEC_CHECKSUM, &[0x16, 0x19]))
        .create(output)
        .write(output, 0x40_0000, 35 * MS)
        .close(output);
    Program::with_images(&[render, codec], main)
}

/// viewer.exe reads and lays out a document, then waits for render.exe, which draws it and calls codec.dll.
pub fn mixed(folder: &str) -> Workload {
    let [viewer, render, codec] = mixed_images(folder);
    let in_main = viewer.at(VIEWER_MAIN + 0x2F);
    let main = lay_out(parse(Script::new(), &viewer, 200 * MS), &viewer, 120 * MS)
        .at(&[viewer.at(RUN_RENDERER + 0x4D), in_main])
        .spawn(renderer(&render, &codec))
        .at(&[viewer.at(RUN_RENDERER + 0x68), in_main])
        .wait_for_child();
    machine(4).launch(Program::with_images(&[&viewer], main).command_line("viewer.exe report.txt"))
}

fn stripped_run(layout_time: u64, font_reads: u64) -> Workload {
    let [viewer, ..] = mixed_images("stripped");
    let pool_thread = Script::new().at(&[windows::POOL_WORKER]).wait_for_work("pool");
    let timer_thread = Script::new().at(&[windows::POOL_WORKER]).repeat(40, |s, _| s.idle(100 * MS).compute(20 * US));
    let font = r"C:\Windows\Fonts\fallback.ttc";
    let main = Script::new().at(&[viewer.at(VIEWER_MAIN + 0x10)]).repeat(3, |s, _| s.start_thread(&pool_thread));
    let main = lay_out(parse(main.start_thread(&timer_thread), &viewer, 200 * MS), &viewer, layout_time)
        .repeat(font_reads, |script, _| script.open(font).read(font, 0x4_0000, 8 * MS).close(font))
        .at(&[viewer.at(VIEWER_MAIN + 0x3D)])
        .exit_process();
    machine(4).launch(Program::with_images(&[&viewer], main).command_line("viewer.exe report.txt"))
}

/// The stripped viewer.exe, with four threads that have nothing to do.
pub fn fast() -> Workload {
    stripped_run(90 * MS, 0)
}

/// As [`fast`], but measure_text takes 2,400 ms more and a font is read for 320 ms, while an indexer is busy.
pub fn slow() -> Workload {
    let indexer = Script::new().repeat(30, |script, turn| script.function(turn % 5).sleep(50 * MS).compute(45 * MS));
    stripped_run(2490 * MS, 40).existing(Program::new(r"C:\Windows\System32\SearchIndexer.exe", indexer.wait("more")))
}
