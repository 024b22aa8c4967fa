//! Which files are found, and which are refused.

use super::*;

/// `render.pdb`'s folder in a store.
fn render_key() -> String {
    let guid = Program::new("mixed/render.exe").image.pdb.unwrap().guid;
    let in_key_order = [3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15];
    in_key_order.map(|index| format!("{:02X}", guid[index])).concat() + "1"
}

fn beside(folder: &Path) -> SymbolPaths {
    SymbolPaths { beside_trace: vec![folder.to_owned()], ..Default::default() }
}

#[track_caller]
fn assert_refused(answer: &ImageSymbols, words: &str) {
    assert!(!answer.report.found && answer.symbols.iter().all(Vec::is_empty), "{}", answer.report.status);
    assert!(answer.report.status.contains(words), "{}", answer.report.status);
    assert!(answer.report.problems.iter().any(|problem| problem.contains(words)), "{:?}", answer.report.problems);
}

#[test]
fn the_right_build_is_picked_from_a_tree_of_many() {
    for relative in ["mixed/render.exe", "variants/x86/render.exe", "variants/x86/viewer.exe", "pascal/primes.exe"] {
        let program = Program::new(relative);
        program.assert_named(&program.resolve_in(&programs("")));
    }
}

#[test]
fn a_pdb_is_found_in_every_layout_and_letter_case() {
    let (program, key) = (Program::new("mixed/render.exe"), render_key());
    let in_store = format!("Render.pdb/{}/RENDER.PDB", key.to_lowercase());
    for (path, is_near_enough) in [
        ("Render.PDB".to_owned(), true),
        (in_store.clone(), true),
        (format!("symbols/{in_store}"), true),
        (format!("trace.etl.NGENPDB/{in_store}"), true),
        (format!(r"symbols\render.pdb\{key}\render.pdb"), true),
        ("build/x64/Release/render.pdb".to_owned(), false),
    ] {
        let folder = folder_with(&[("mixed/render.pdb", &path)]);
        program.assert_named(&program.resolve_in(folder.path()));
        assert_eq!(resolve(beside(folder.path()), &program.image, &[0x1000]).report.found, is_near_enough, "{path}");
    }
}

#[test]
fn a_file_may_be_named_directly_even_if_renamed() {
    let (program, folder) = (Program::new("mixed/render.exe"), folder_with(&[("mixed/render.pdb", "v2.pdb")]));
    program.assert_named(&program.resolve_in(&folder.path().join("v2.pdb")));
}

#[test]
fn stores_may_have_two_tiers_and_pointers() {
    let (program, key) = (Program::new("mixed/render.exe"), render_key());
    let store =
        folder_with(&[("README.md", "index2.txt"), ("mixed/render.pdb", &format!("re/render.pdb/{key}/render.pdb"))]);
    let environment = Some(format!(r"C:\absent;SRV*{}", store.path().display()));
    program.assert_named(&resolve(
        SymbolPaths { environment, ..Default::default() },
        &program.image,
        &program.addresses(),
    ));

    let pointer = format!("render.pdb/{key}/file.ptr");
    let store = folder_with(&[("README.md", &pointer)]);
    fs::write(store.path().join(pointer), format!("PATH:{}", programs("mixed/render.pdb").display())).unwrap();
    program.assert_named(&program.resolve_in(store.path()));
    assert!(
        !resolve(beside(store.path()), &program.image, &[0x1000]).report.found,
        "a pointer that came with the trace"
    );
}

#[test]
fn without_image_ids_the_binary_says_which_pdb() {
    let mut program = Program::new("mixed/render.exe");
    (program.image.pdb, program.image.size_of_image) = (None, None);
    program.assert_named(&program.resolve_in(&programs("")));
    let symbolizer = Symbolizer::new(given(&programs("mixed"))).unwrap();
    assert_eq!(
        Vec::from_iter(symbolizer.files_for(&program.image).into_iter().map(|file| file.path)),
        ["render.exe", "render.pdb"].map(|name| programs("mixed").join(name))
    );
}

#[test]
fn each_mark_of_another_build_refuses_the_file() {
    type Change = fn(&mut Image);
    let changes: [(&str, Change, &str); 6] = [
        ("mixed/viewer.exe", |image| image.timestamp = Some(1), "its time stamp is 0x6553f100, not 0x1"),
        ("mixed/viewer.exe", |image| image.checksum = Some(1), "its checksum"),
        ("mixed/viewer.exe", |image| image.size_of_image = Some(0x1000), "its size"),
        ("pascal/primes.exe", |image| (image.size_of_image, image.mapped_size) = (None, 0x25000), "its size"),
        ("mixed/render.exe", |image| image.pdb.as_mut().unwrap().age = 2, "render.pdb: from another build"),
        ("mixed/render.exe", |image| image.pdb.as_mut().unwrap().guid[0] ^= 1, "render.pdb: from another build"),
    ];
    for (relative, change, words) in changes {
        let mut program = Program::new(relative);
        change(&mut program.image);
        assert_refused(&program.resolve(), words);
    }
}

#[test]
fn two_builds_that_only_size_could_tell_apart_are_both_refused() {
    let program = Program::new("pascal/primes.exe");
    assert!(program.resolve().report.status.contains("size alone"));
    let folder = folder_with(&[("pascal/primes.exe", "old/primes.exe"), ("pascal/primes.exe", "primes.exe")]);
    let mut bytes = fs::read(&program.path).unwrap();
    bytes[0x1000] ^= 1;
    fs::write(folder.path().join("primes.exe"), bytes).unwrap();
    assert_refused(&program.resolve_in(folder.path()), "cannot tell which ran");
}

#[test]
fn a_debug_file_from_another_build_leaves_only_the_unwind_table() {
    let folder = folder_with(&[("variants/debuglink/viewer.exe", "viewer.exe"), ("mixed/viewer.exe", "viewer.debug")]);
    let answer = Program::new("variants/debuglink/viewer.exe").resolve_in(folder.path());
    assert_eq!(&*answer.symbols[0][0].function, "sub_1000");
    assert!(
        answer.report.problems[0].contains("viewer.debug: from another build (its CRC"),
        "{:?}",
        answer.report.problems
    );
}

#[test]
fn a_pdb_that_cannot_be_read_is_named_for_what_it_is() {
    let whole = fs::read(programs("mixed/render.pdb")).unwrap();
    for (bytes, words) in [
        (&b"BSJB\x01\0\x01\0"[..], "portable"),
        (b"Microsoft MSFZ Container\r\n\x1aALD\0\0", "MSFZ"),
        (&whole[..whole.len() / 2], "cut short"),
        (b"", "not a PDB"),
    ] {
        let folder = folder_with(&[]);
        fs::write(folder.path().join("render.pdb"), bytes).unwrap();
        assert_refused(&Program::new("mixed/render.exe").resolve_in(folder.path()), words);
    }
}

#[test]
fn a_miss_says_what_was_looked_for_and_where_but_is_no_problem() {
    let answer = Program::new("mixed/render.exe").resolve_in(&programs("pascal"));
    assert!(!answer.report.found && answer.report.problems.is_empty());
    for words in [&format!("render.pdb ({}) and render.exe", render_key()), "in --symbols"] {
        assert!(answer.report.status.contains(words), "{}", answer.report.status);
    }
}

#[test]
fn a_place_that_cannot_be_used_is_an_error() {
    for place in ["no/such/folder", "srv*ftp://127.0.0.1/symbols", "srv*http://127.0.0.1/symbols*cache"] {
        assert!(Symbolizer::new(given(place.as_ref())).is_err_and(|message| message.contains(place)));
    }
}

/// `fixture` with `old` replaced where it first occurs.
fn patched(fixture: &str, old: &[u8], new: &[u8]) -> Vec<u8> {
    let mut bytes = fs::read(programs(fixture)).unwrap();
    let at = bytes.windows(old.len()).position(|window| window == old).unwrap();
    bytes[at..][..new.len()].copy_from_slice(new);
    bytes
}

#[test]
fn a_fastlink_pdb_is_refused_by_name() {
    const VC140: u32 = 20_140_508;
    let folder = folder_with(&[]);
    fs::write(folder.path().join("render.pdb"), patched("mixed/render.pdb", &VC140.to_le_bytes(), b"MINI")).unwrap();
    assert_refused(&Program::new("mixed/render.exe").resolve_in(folder.path()), "/DEBUG:FULL");
}

#[test]
fn arm64_code_in_a_file_that_calls_itself_x64_is_not_read_as_that() {
    const LOAD_CONFIGURATION: usize = 24 + 112 + 10 * 8;
    let mut bytes = patched("variants/arm64/render.exe", b"PE\0\0\x64\xaa", b"PE\0\0\x64\x86");
    let header = bytes.windows(4).position(|window| window == b"PE\0\0").unwrap();
    // Any bytes that are not zeros serve as one with a table of hybrid code.
    bytes[header + LOAD_CONFIGURATION..][..8].copy_from_slice(&[0, 0x10, 0, 0, 208, 0, 0, 0]);
    let folder = folder_with(&[]);
    fs::write(folder.path().join("render.exe"), bytes).unwrap();
    let answer = Program::new("variants/arm64/render.exe").resolve_in(folder.path());
    assert!(answer.symbols.iter().all(Vec::is_empty));
    assert!(answer.report.status.contains("ARM64EC"), "{}", answer.report.status);
}

#[test]
fn public_symbols_without_bounds_are_a_problem_unless_they_are_windows_own() {
    const DEBUG_STREAM: [u8; 8] = [0xff, 0xff, 0xff, 0xff, 0x77, 0x09, 0x31, 0x01];
    const FLAGS_AT: usize = 56;
    const STRIPPED: u8 = 2;
    let mut pdb = fs::read(programs("variants/publics/render.pdb")).unwrap();
    let header = pdb.windows(8).position(|window| window == DEBUG_STREAM).unwrap();
    pdb[header + FLAGS_AT] |= STRIPPED;
    let (folder, with_binary) = (folder_with(&[]), folder_with(&[("variants/publics/render.exe", "render.exe")]));
    for folder in [&folder, &with_binary] {
        fs::write(folder.path().join("render.pdb"), &pdb).unwrap();
    }
    let mut program = Program::new("variants/publics/render.exe");
    assert!(program.resolve_in(folder.path()).report.problems.concat().contains("public symbols only"));
    program.assert_named(&program.resolve_in(with_binary.path()));
    program.image.path = r"C:\Windows\System32\render.exe".into();
    assert!(program.resolve_in(folder.path()).report.problems.is_empty());
}
