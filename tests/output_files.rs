//! Writing results loses nothing. Every file and link here is made by the test, in its own folder.
#![cfg(all(feature = "cli", target_os = "linux"))]

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;
use std::process::Command;

use crate::common::command::{PROGRAM, output};
use tempfile::TempDir;

struct Folder(TempDir);

impl Folder {
    fn new() -> Folder {
        Folder(TempDir::new().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Runs a script in which `$HVX` is the command, and returns its status and standard error.
    fn shell(&self, script: &str) -> (Option<i32>, String) {
        let ran = Command::new("bash")
            .args(["-c", script])
            .env("HVX", PROGRAM)
            .current_dir(&self.0)
            .output()
            .unwrap();
        (ran.status.code(), String::from_utf8(ran.stderr).unwrap())
    }

    fn succeed(&self, script: &str) {
        assert_eq!(self.shell(script), (Some(0), String::new()), "{script}");
    }

    fn refuse(&self, script: &str, cause: &str) {
        let (status, message) = self.shell(script);
        assert!(status == Some(2) && message.contains(cause), "{script}: {message}");
    }
}

#[test]
fn a_link_to_an_open_descriptor_is_written_through() {
    let (folder, up, down) = (Folder::new(), output(&["@up2"], ""), output(&["@down2"], ""));
    symlink("/proc/self/fd/1", folder.path("out")).unwrap();
    symlink("/proc/self/fd/5", folder.path("five")).unwrap();
    folder.succeed("{ $HVX @up2 -o out; $HVX @down2 -o out; echo end; } > both");
    assert_eq!(folder.read("both"), format!("{up}{down}end\n"));
    folder.succeed("echo earlier > log; $HVX @up2 -o out >> log; $HVX @down2 -o five 5>> log");
    assert_eq!(folder.read("log"), format!("earlier\n{up}{down}"));
    assert!(folder.path("out").is_symlink() && folder.path("five").is_symlink());
}

#[test]
fn links_are_followed_and_pipes_stay_pipes() {
    let (folder, up) = (Folder::new(), output(&["@up2"], ""));
    folder.succeed("mkdir sub; ln -s sub/next first; ln -s target sub/next; $HVX @up2 -o first");
    assert_eq!(folder.read("sub/target"), up);
    assert!(folder.path("first").is_symlink() && folder.path("sub/next").is_symlink());
    folder.succeed("mkfifo pipe; cat pipe > got & $HVX @up2 -o pipe; wait; test -p pipe");
    assert_eq!(folder.read("got"), up);
    folder.refuse("ln -s circle circle; $HVX @up2 -o circle", "circle");
    folder.refuse("$HVX @up2 -o sub", "directory");
}

#[test]
fn a_read_only_file_is_kept_and_other_permissions_are_too() {
    let folder = Folder::new();
    folder.refuse("echo precious > kept; chmod 444 kept; $HVX @up2 -o kept", "read-only");
    assert_eq!(folder.read("kept"), "precious\n");
    folder.succeed("chmod 640 kept; $HVX @up2 -o kept");
    assert_eq!(fs::metadata(folder.path("kept")).unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn an_output_never_replaces_an_input_or_another_output() {
    let (folder, line) = (Folder::new(), r#"{"mask": [1, 0]}"#);
    fs::write(folder.path("f"), line).unwrap();
    symlink("f", folder.path("link")).unwrap();
    let uses = [
        "batch f -o f",
        "batch link -o ./f",
        "batch - -o f < f",
        "--file f -o link",
        "explain --file f --svg f",
        "decode vdelta f -o f",
    ];
    for arguments in uses {
        folder.refuse(&format!("$HVX {arguments}"), "also the input");
    }
    folder.refuse("$HVX explain @up2 --svg f -o link", "two outputs");
    folder.refuse("$HVX explain @up2 --svg new -o new", "two outputs");
    assert_eq!((folder.read("f").as_str(), folder.0.path().read_dir().unwrap().count()), (line, 2));

    // A module is meant to be rewritten in place.
    let module = "declare void @f()\n";
    fs::write(folder.path("m.ll"), module).unwrap();
    assert_eq!(
        (folder.shell("$HVX rewrite m.ll -o m.ll").0, folder.read("m.ll").as_str()),
        (Some(0), module)
    );
}

#[test]
fn an_output_that_cannot_be_written_is_reported_before_the_input_is_read() {
    Folder::new()
        .refuse("$HVX batch missing.jsonl -o no/such/folder.s", "cannot write no/such/folder.s");
}

#[test]
fn a_batch_holds_its_text_and_not_its_programs() {
    // These programs together need several times the limit, which also counts what the allocator only reserves.
    let line = r#"{"mask": "(i*i*7919+i)//7%8192 for i in 0..8192"}"#;
    let folder = Folder::new();
    fs::write(folder.path("large.jsonl"), format!("{line}\n").repeat(96)).unwrap();
    folder.succeed(
        "ulimit -d 100000; export MIMALLOC_ARENA_RESERVE=32MiB; $HVX batch large.jsonl --kernel --effort fast --jobs 1 -o large.s",
    );
    assert_eq!(folder.read("large.s").matches("jumpr r31").count(), 96);
}
