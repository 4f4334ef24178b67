//! Tests `arena import`: download formats, archive extraction and repeated imports.

use std::fs;
use std::io::{Cursor, Write};
use std::os::unix::fs::{MetadataExt, symlink};

use flate2::write::GzEncoder;
use serde_json::{Value, json};
use tar::EntryType;
use walkdir::WalkDir;
use zip::CompressionMethod;
use zip::write::{SimpleFileOptions, ZipWriter};

use crate::support::env::{TestEnv, as_text, has_tool};

fn build_zip(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in files {
        let options = SimpleFileOptions::default()
            .compression_method(CompressionMethod::Stored)
            .unix_permissions(if name.ends_with(".sh") { 0o755 } else { 0o644 });
        zip.start_file(*name, options).unwrap();
        zip.write_all(content).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

/// Builds a gzip-compressed tar archive. Each of `members` is a name, an entry type and the size
/// declared in the header. The content is at most 8 zero bytes.
fn build_tgz(members: &[(&[u8], EntryType, u64)]) -> Vec<u8> {
    let mut tar = tar::Builder::new(GzEncoder::new(Vec::new(), Default::default()));
    for (name, entry_type, size) in members {
        let mut header = tar::Header::new_gnu();
        header.as_old_mut().name[..name.len()].copy_from_slice(name);
        header.set_entry_type(*entry_type);
        header.set_link_name("..").unwrap();
        header.set_size(*size);
        header.set_mode(0o755);
        header.set_cksum();
        let content = vec![0; (*size).min(8) as usize];
        tar.append(&header, &content[..]).unwrap();
    }
    tar.into_inner().unwrap().finish().unwrap()
}

/// Returns the sorted relative paths of the files in `class`, excluding `.arena-import`.
fn list_imported_files(env: &TestEnv) -> Vec<String> {
    let root = env.get_path("class");
    let walker = WalkDir::new(&root).sort_by_file_name().into_iter();
    walker
        .filter_entry(|entry| entry.file_name() != ".arena-import")
        .flatten()
        .filter(|entry| !entry.file_type().is_dir())
        .map(|entry| {
            let name = entry.path().strip_prefix(&root).unwrap();
            name.to_str().unwrap().to_owned()
        })
        .collect()
}

fn read_imported_file(env: &TestEnv, name: &str) -> String {
    fs::read_to_string(env.get_path("class").join(name)).unwrap()
}

fn list_changes(summary: &Value) -> Vec<&str> {
    let students = summary["students"].as_array().unwrap().iter();
    students
        .map(|student| as_text(&student["change"]))
        .collect()
}

#[test]
fn imports_every_lms_format_from_one_nested_download() {
    let env = TestEnv::new();
    let receipt = "Name: Eve Ng (eve)\n\nFiles:\n\tOriginal filename: my+bot.py\n\
                   \tFilename: HW_3_eve_attempt_2026-03-02-09-00-00_my2bbot.py\n";
    let submitted_files = [
        ("Al Li_1_assignsubmission_file/bot.py", "copy"),
        ("Al Li_1_assignsubmission_onlinetext/onlinetext.html", "hi"),
        ("Al Li_2_assignsubmission_file_/src/bot.py", "other Al"),
        ("Team A_3_assignsubmission_file_my_bot.py", "copy"),
        ("bo_7_90_Main.java", "old"),
        ("bo_7_91_Nav-1.java", "nav"),
        ("bo_LATE_7_100_Main-2.java", "new"),
        ("cy_8_92_index.js", "require('./part-1.js')"),
        ("cy_8_93_part-1.js", "part"),
        ("di_9_link.html", "link"),
        ("HW_3_eve_attempt_2026-03-01-09-00-00_first.py", "first"),
        ("HW_3_eve_attempt_2026-03-02-09-00-00_my2bbot.py", "second"),
        ("HW_3_eve_attempt_2026-03-02-09-00-00.txt", receipt),
        ("11-50 - Fay Wu - Oct 9, 2026 1159 AM/a.py", "morning"),
        ("11-50 - Fay Wu - Oct 9, 2026 105 PM/b.py", "afternoon"),
        ("11-50 - Fay Wu - Nov 1, 2026 900 AM - report.pdf", "pdf"),
        ("index.html", "list"),
        ("maze-gus/main.c", "gus"),
        ("maze-gus/data.zip", "data"),
        ("hal.c", "one Hal"),
        ("hal.pdf", "report"),
        ("hal.py", "another Hal"),
        ("\x1b[2Jivy.pdf", "report"),
    ];
    let submitted_files = submitted_files.map(|(name, content)| (format!("HW 3/{name}"), content));
    let submitted_files = submitted_files
        .each_ref()
        .map(|(name, content)| (name.as_str(), content.as_bytes()));
    env.write_file("all.zip", build_zip(&submitted_files));
    let output = env.run_arena("import all.zip class").assert_status(0);
    assert!(!output.stdout.contains('\x1b'));
    output
        .assert_stdout_contains(
            "12 students into class: 12 new, 0 updated, 0 unchanged; 2 without a program",
        )
        .assert_stdout_contains("Left out: index.html")
        .assert_stdout_contains("Identical: Al-Li_1, Team-A_3\n")
        .assert_stdout_contains(r#"bots = ["class/*", "house:wall-follower"]"#);
    let expected = "2Jivy/\x1b[2Jivy.pdf 2Jivy/NOT-IMPORTED.txt Al-Li_1/bot.py \
        Al-Li_1/onlinetext.html Al-Li_2/src/bot.py Eve-Ng_eve/my+bot.py Eve-Ng_eve/receipt.md \
        Fay-Wu_11/b.py Fay-Wu_11/report.pdf Team-A_3/my_bot.py bo_7/Main.java bo_7/Nav.java \
        cy_8/index.js cy_8/part-1.js di_9/NOT-IMPORTED.txt di_9/link.html hal/hal.c hal/hal.pdf \
        hal-2/hal.py maze-gus/data.zip maze-gus/main.c";
    assert_eq!(list_imported_files(&env).join(" "), expected);
    assert_eq!(read_imported_file(&env, "bo_7/Main.java"), "new");

    env.write_file("mine.toml", "game = 'maze'\nbots = ['class/*']");
    env.run_arena("import all.zip class")
        .assert_stdout_contains("0 new, 0 updated, 12 unchanged")
        .assert_stdout_contains("Next:\n  arena check mine.toml");
}

#[test]
fn archives_are_extracted_only_inside_the_destination() {
    let env = TestEnv::new();
    let outside_path = env.get_path("outside.py");
    let unusual_archive = build_tgz(&[
        (b"gr\xfc\xdf.py", EntryType::Regular, 1),
        (b"../../../../../outside.py", EntryType::Regular, 1),
        (b"up", EntryType::Symlink, 0),
        (b"up/through.py", EntryType::Regular, 1),
    ]);
    let windows_archive = build_zip(&[("hw\\run.sh", b"a"), ("__MACOSX/hw/._run.sh", b"")]);
    env.write_file("in/ann.zip", build_zip(&[("inner.zip", &windows_archive)]))
        .write_file("in/bo_7_90_maze.tar-1.gz", unusual_archive)
        .write_file(
            "in/cy.zip",
            build_zip(&[(outside_path.to_str().unwrap(), b"c")]),
        )
        .write_file("in/di/v1.zip", build_zip(&[("main.py", b"1")]))
        .write_file("in/di/v2.zip", build_zip(&[("main.py", b"2")]));
    env.run_arena("import in class")
        .assert_status(0)
        .assert_stdout_contains("left out links or outside paths: ../../../../../outside.py, up");
    let absolute_member_path = format!("cy{}", outside_path.display());
    let expected = [
        "ann/hw/run.sh",
        "bo_7/grüß.py",
        "bo_7/up/through.py",
        &absolute_member_path,
        "di/v1/main.py",
        "di/v2/main.py",
    ];
    assert_eq!(list_imported_files(&env), expected);
    assert!(!outside_path.exists() && env.get_path("in/ann.zip").exists());
    for (file, mode) in [("ann/hw/run.sh", 0o755), ("di/v1/main.py", 0o644)] {
        let metadata = env.get_path("class").join(file).metadata().unwrap();
        assert_eq!(metadata.mode() & 0o777, mode);
    }
}

fn corrupt_archive(mut archive: Vec<u8>, pattern: &[u8], offset: usize) -> Vec<u8> {
    let start = memchr::memmem::find(&archive, pattern).unwrap();
    archive[start + offset] ^= 1;
    archive
}

#[test]
fn invalid_submission_affects_only_its_student() {
    let env = TestEnv::new();
    let valid_archive = build_zip(&[("bot.py", b"print")]);
    let encrypted_archive = corrupt_archive(
        corrupt_archive(valid_archive.clone(), b"PK\x01\x02", 8),
        b"PK\x03\x04",
        6,
    );
    let nested_archive = (0..5).fold(valid_archive.clone(), |inner_archive, _| {
        build_zip(&[("again.zip", &inner_archive)])
    });
    let oversized_archive = build_tgz(&[(b"a.py", EntryType::Regular, 1 << 40)]);
    let cases: [(&str, &[u8], &str); 9] = [
        ("cut.zip", &valid_archive[..40], "cut.zip is damaged"),
        (
            "flipped.zip",
            &corrupt_archive(valid_archive.clone(), b"print", 0),
            "damaged",
        ),
        ("locked.zip", &encrypted_archive, "locked.zip is encrypted"),
        ("nested.zip", &nested_archive, "nested over 4 deep"),
        ("huge.tgz", &oversized_archive, "over the limit of 512"),
        ("rar.zip", b"Rar!\x1a\x07", "is a rar archive"),
        ("seven.7z", b"7z\xbc\xaf\x27\x1c", "is a 7z archive"),
        (
            "essay.docx",
            &valid_archive,
            "no program was sent, only essay.docx",
        ),
        ("void.zip", &build_zip(&[]), "is empty"),
    ];
    for (name, content, _) in cases {
        env.write_file(&format!("in/{name}"), content);
    }
    env.write_file("in/good.zip", &valid_archive)
        .write_file("secret.py", "secret");
    symlink(env.get_path("secret.py"), env.get_path("in/link.py")).unwrap();
    env.run_arena("import in class")
        .assert_status(0)
        .assert_stdout_contains("11 new")
        .assert_stdout_contains("10 without a program");
    for (name, _, expected_reason) in cases {
        let student = name.split('.').next().unwrap();
        let actual_reason = read_imported_file(&env, &format!("{student}/NOT-IMPORTED.txt"));
        assert!(actual_reason.contains(expected_reason), "{actual_reason}");
    }
    assert!(read_imported_file(&env, "link/NOT-IMPORTED.txt").contains("is a link"));
    assert_eq!(read_imported_file(&env, "good/bot.py"), "print");

    let download = build_zip(&[("al.py", b"spoilt"), ("bea.py", b"sound")]);
    env.write_file("all.zip", corrupt_archive(download, b"spoilt", 0));
    env.run_arena("import all.zip class")
        .assert_stdout_contains("al.py is damaged");
    assert_eq!(read_imported_file(&env, "bea/bea.py"), "sound");
}

fn build_tar(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut tar = tar::Builder::new(Vec::new());
    for (name, content) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        tar.append_data(&mut header, name, *content).unwrap();
    }
    tar.into_inner().unwrap()
}

fn compress_gzip(content: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::none());
    encoder.write_all(content).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn tar_truncated_at_any_offset_is_rejected() {
    let env = TestEnv::new();
    // Zero bytes at the end of a member must not be parsed as the end-of-archive marker.
    let complete_archive = build_tar(&[("al.py", &[0; 1024]), ("bea.py", b"print")]);
    for length in [512, 1024, 1536, 1600, 2050, 2560] {
        let truncated_archive = &complete_archive[..length];
        let variants = [
            truncated_archive.to_vec(),
            compress_gzip(truncated_archive),
            compress_gzip(&complete_archive)[..length + 40].to_vec(),
        ];
        for (variant_index, variant) in variants.iter().enumerate() {
            env.write_file("all.tar", variant)
                .write_file(&format!("in/cut-{length}-{variant_index}.tar"), variant)
                .run_arena("import all.tar class")
                .assert_error_contains(&["all.tar is cut off", "download it again"]);
        }
    }
    assert!(list_imported_files(&env).is_empty());
    // Some tar writers end the archive with one zero block instead of two.
    env.write_file("in/whole.tar", &complete_archive[..3072]);
    let output = env.run_arena("import in class").assert_status(0);
    assert_eq!(
        output.stdout.matches("is cut off before its end").count(),
        18
    );
    let mut programs = list_imported_files(&env);
    programs.retain(|file| file.ends_with(".py"));
    assert_eq!(programs, ["whole/al.py", "whole/bea.py"]);
}

#[test]
fn archives_from_common_tools_are_not_reported_as_truncated() {
    let env = TestEnv::new();
    // With its header, this file fills a 20-block record exactly, so no padding can serve as the
    // end-of-archive marker.
    env.write_file("work/bot.py", [b'#'; 19 * 512]);
    let python = "python3 -m tarfile -c ../in/python.tar bot.py";
    let git = "git init -q && git add . && git archive -o ../in/git.tgz $(git write-tree)";
    let writers = [
        ("tar", "tar cf ../in/tar.tar bot.py"),
        ("python3", python),
        ("git", git),
    ];
    for (tool, command) in writers.into_iter().filter(|(tool, _)| has_tool(tool)) {
        env.run_shell(&format!("mkdir -p in && cd work && {command}"))
            .assert_status(0);
        env.run_arena("import in class")
            .assert_stdout_contains("; 0 without a program");
        let student = tool.trim_end_matches('3');
        assert_eq!(
            read_imported_file(&env, &format!("{student}/bot.py")).len(),
            19 * 512
        );
    }
}

#[test]
fn invalid_file_names_are_sanitized() {
    let long_name = "迷宫".repeat(50);
    let names = [
        format!("al_1_10_{long_name}.py"),
        format!("al_1_11_{long_name}-b{long_name}.py"),
        format!("bea/{long_name}/bot.py"),
    ];
    let inner_archive = build_zip(&[(&format!("{long_name}.py"), b"cy"), ("a\0b.txt", b"")]);
    let submitted_files: [(&str, &[u8]); 4] = [
        (&names[0], b"one"),
        (&names[1], b"two"),
        (&names[2], b"bea"),
        ("cy.zip", &inner_archive),
    ];
    for download in [build_zip(&submitted_files), build_tar(&submitted_files)] {
        let env = TestEnv::new();
        let summary = env.write_file("all", download).run_json("import all class");
        assert_eq!(summary["passed_over"], json!([]));
        let students = summary["students"].as_array().unwrap();
        for (student, expected_count) in students.iter().zip(["2 file names", "1 file", "2 file"]) {
            let notes = student["notes"].to_string();
            assert!(
                notes.contains(&format!("changed {expected_count}")),
                "{notes}"
            );
        }
        let mut programs = list_imported_files(&env);
        programs.retain(|file| file.ends_with(".py"));
        let mut texts: Vec<_> = programs
            .iter()
            .map(|file| read_imported_file(&env, file))
            .collect();
        texts.sort();
        assert_eq!(texts, ["bea", "cy", "one", "two"]);
        assert_eq!(
            list_changes(&env.run_json("import all class")),
            ["unchanged"; 3]
        );
    }
}

#[test]
fn uncreatable_path_affects_only_its_student() {
    let deep_path = format!("bea/{}util.py", format!("{}/", "x".repeat(200)).repeat(30));
    let submitted_files: [(&str, &[u8]); 5] = [
        ("al/bot.py", b"al"),
        ("al/bot.py/util.py", b"al"),
        ("bea/bot.py", b"bea"),
        (&deep_path, b"bea"),
        ("cy/bot.py", b"cy"),
    ];
    for download in [build_zip(&submitted_files), build_tar(&submitted_files)] {
        let env = TestEnv::new();
        env.write_file("all", download)
            .run_arena("import all class")
            .assert_stdout_contains("NOT IMPORTED: util.py has a path that cannot be made");
        let expected = ["al/NOT-IMPORTED.txt", "bea/NOT-IMPORTED.txt", "cy/bot.py"];
        assert_eq!(list_imported_files(&env), expected);
    }
}

#[test]
fn resubmission_replaces_all_files_and_preserves_local_edits() {
    let env = TestEnv::new();
    env.write_file("first/al_1_10_bot.py", "al")
        .write_file("first/bo_2_11_bot.py", "bo")
        .write_file("first/bo_2_12_util.py", "util")
        .write_file("first/maze-cy/solver.py", "cy")
        .write_file("second/bo_LATE_2_20_bot-1.py", "bo again")
        .write_file("third/maze-cy/solver.py", "cy again")
        .write_file("third/maze-cy/util.py", "more");
    env.run_arena("import first class").assert_status(0);
    env.write_file("class/al_1/bot.py", "al, mended")
        .write_file("class/bo_2/bot.toml", "warm = false")
        .write_file("class/bo_2/util.py", "mended");
    env.run_arena("import second class")
        .assert_stdout_contains("kept your bot.toml")
        .assert_stdout_contains("no longer has util.py")
        .assert_stdout_contains("your changes to util.py are not carried over");
    assert_eq!(
        list_changes(&env.run_json("import third class")),
        ["updated"]
    );
    assert_eq!(
        list_changes(&env.run_json("import first class")),
        ["unchanged"; 3]
    );
    env.write_file("fourth/bo_LATE_2_30_report.pdf", "%PDF");
    env.run_arena("import fourth class")
        .assert_stdout_contains("kept the earlier program");
    let expected = "al_1/bot.py bo_2/bot.py bo_2/bot.toml maze-cy/solver.py maze-cy/util.py";
    assert_eq!(list_imported_files(&env).join(" "), expected);
    assert_eq!(read_imported_file(&env, "al_1/bot.py"), "al, mended");
    assert_eq!(read_imported_file(&env, "bo_2/bot.py"), "bo again");
    assert_eq!(
        read_imported_file(&env, ".arena-import/replaced/bo_2/util.py"),
        "mended"
    );
    env.write_file("fifth/di_4_40_bot.py.txt", "print()");
    env.run_arena("import fifth class")
        .assert_stdout_contains("take the .txt off");
}

#[test]
fn import_does_not_modify_the_download_or_unmanaged_directories() {
    let env = TestEnv::new();
    env.write_file("in/al.py", "al")
        .write_file("class/al/mine.py", "the teacher's")
        .write_file("cut.zip", "PK");
    env.run_arena("import in in/class")
        .assert_error_contains(&["one within"]);
    env.run_arena("import in .")
        .assert_error_contains(&["one within"]);
    env.run_arena("import cut.zip class")
        .assert_error_contains(&["cut.zip is damaged"]);
    let summary = env.run_json("import in class");
    assert_eq!(summary["students"][0]["from"], json!(["al.py"]));
    assert_eq!(list_imported_files(&env), ["al/mine.py", "al-2/al.py"]);
}

#[test]
fn students_with_similar_file_names_are_not_merged() {
    let env = TestEnv::new();
    let submitted_files = "al_2026_1_bot.py bo_2026_2_bot.py hw_2026_1_cy.py hw_2026_1_di.py \
        clones/maze-ed/.github/a.yml clones/maze-fay/.github/a.yml \
        one/Gus_5_assignsubmission_file/a.py two/Gus_5_assignsubmission_file/a.py";
    for name in submitted_files.split(' ') {
        env.write_file(&format!("in/{name}"), name);
    }
    let lms_archive = build_zip(&[("hal_6_60_a.py", b"hal"), ("ivy_7_70_a.py", b"ivy")]);
    env.write_file("in/submissions.zip", lms_archive);
    assert_eq!(list_changes(&env.run_json("import in class")), ["new"; 10]);
    assert_eq!(
        list_changes(&env.run_json("import in class")),
        ["unchanged"; 10]
    );
}

#[test]
fn retained_bot_toml_that_references_a_removed_file_is_reported() {
    let env = TestEnv::new();
    env.write_file("first/al_1_10_bot.py", "al")
        .write_file("late/al_1_20_solution.py", "al again")
        .run_arena("import first class")
        .assert_status(0);
    env.write_file("class/al_1/bot.toml", "run = 'python3 bot.py'")
        .run_arena("import late class")
        .assert_stdout_contains(
            "kept your bot.toml, but it still names bot.py: correct or delete it",
        );
}

#[test]
fn suggested_config_includes_the_baseline_bot() {
    let env = TestEnv::new();
    env.write_file(
        "download/al_1_10_bot.sh",
        crate::support::env::WALL_FOLLOWER,
    );
    let stdout = env
        .run_arena("import download class")
        .assert_status(0)
        .stdout;
    let config: Vec<_> = stdout.lines().filter(|line| line.contains(" = ")).collect();
    env.write_file("class.toml", config.join("\n"))
        .run_arena("ladder class.toml -n 2 --size 5")
        .assert_status(0);
    env.run_arena("export --standings --against house:wall-follower")
        .assert_status(0);
}
