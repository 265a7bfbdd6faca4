//! Each command on the profiles of a node's processes.

use crate::runs::processes;
use crate::support::Folder;

#[test]
fn no_command_calls_them_ranks() {
    let folder = Folder::new();
    folder.add("node", processes(10));
    folder.add("later", processes(20).into_iter().take(2));
    for (line, words) in [
        ("report node --tree", "of each process"),
        ("report node --timer sys_read", "mean over the processes"),
        ("report node --metadata", "of process 7"),
        ("report node --rank 8", "has processes 7, 119 and 121"),
        ("diff node later", "The base has 3 processes and the new side 2."),
        ("diff node later", "exclusive time, mean over processes"),
        ("export node --format svg", "of 3 processes"),
        ("select node", "calls on a process"),
        ("merge node -o node.xml", "of 3 processes"),
        ("split node.xml -o again", "of 3 processes"),
        ("pprof node 8", "no profile of process 8"),
    ] {
        let output = folder.rtau(line);
        let text = output.stdout + &output.stderr;
        assert!(text.contains(words) && !text.to_lowercase().contains("rank"), "{line}: {text}");
        assert!(!text.contains("worker") && !text.contains("main thread"), "{line}: {text}");
    }
    folder.rtau("scaling node later").fails(1, "these are a node's processes");
}
