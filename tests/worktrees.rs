//! Goals that work in a copy of the project.

use std::path::PathBuf;

use serde_json::json;

use crate::goals::ending;
use crate::journal::{POEM, done};
use crate::support::*;

const IN_WORKTREE: [&str; 4] = ["-q", "--worktree", "--goal", "Update the files"];

fn repository(config: &str) -> Scratch {
    let scratch = Scratch::with_config(config);
    scratch.write("poem", POEM);
    scratch.write("other", POEM);
    scratch.shell("git init -q; git add .; git -c user.name=x -c user.email=x@example.com commit -qm start");
    scratch
}

fn worktree_of(ran: &Ran) -> PathBuf {
    ran.json()["worktree"].as_str().unwrap().into()
}

#[test]
fn it_starts_from_the_persons_present_state_and_leaves_their_tree_alone() {
    let mut scratch = repository("[Permissions]\nDeny = ['read(.env)']");
    scratch.write(".gitignore", "node_modules\ntarget\n.venv\n.env\n");
    scratch.shell("mkdir -p node_modules/x target .venv/bin; echo dep > node_modules/x/a; touch target/CACHEDIR.TAG .venv/pyvenv.cfg");
    scratch.shell("echo \"$PWD/src $PWD-2\" > .venv/x.pth; echo A=1 > .env; echo draft >> poem; git add poem; rm other; ln -s \"$PWD/poem\" link");
    scratch.variables.push(("VIRTUAL_ENV".into(), scratch.work.join(".venv").display().to_string()));
    let status = scratch.shell("git status --short");
    let look = bash("git status --short; cat node_modules/x/a .venv/x.pth; echo $VIRTUAL_ENV; echo new >> link");
    let (ran, model) =
        scratch.play(&IN_WORKTREE, [look, write(scratch.work.join("poem").to_str().unwrap(), "x"), done()]);
    let (copy, results) = (worktree_of(&ran), model.results());
    assert_eq!((ending(&ran).as_str(), &ran.json()["changed_files"]), ("completed 1", &json!(["poem"])));
    assert_has(&results[0], &format!("{status}dep\n{0}/src {1}-2\n{0}/.venv", copy.display(), scratch.work.display()));
    assert_has(&results[1], "denies it");
    assert_has(ran.err, "the worktree lacks target");
    assert!(copy.join(".env").symlink_metadata().unwrap().is_file() && !copy.join("target").exists());
    assert_eq!((scratch.shell("git status --short"), scratch.read("poem")), (status, format!("{POEM}draft\n")));
}

#[test]
fn an_apply_merges_and_loses_nothing_on_a_conflict() {
    let scratch = repository("");
    let ran = scratch.play(&IN_WORKTREE, [bash("sed -i s/one/1/ poem other; mkdir new; echo x > new/file"), done()]).0;
    scratch.shell("sed -i s/seven/mine/ poem; sed -i s/one/mine/ other");
    let applied = scratch.pando(&["goal", "apply"]);
    assert_has(&applied.out, "Applied new/file\nApplied poem, and kept");
    assert_has(applied.error(), "left other as it is: it has changed since the goal began");
    assert_eq!(scratch.read("poem"), POEM.replace("one", "1").replace("seven", "mine"));
    assert_eq!(scratch.read("other"), POEM.replace("one", "mine"));
    assert_has(scratch.pando(&["goal", "worktree", "remove"]).error(), "changes to 1 file that your tree lacks");

    scratch.pando(&["goal", "apply", "--markers"]).error();
    assert!(scratch.read("other").starts_with("<<<<<<< yours\nmine\n=======\n1\n>>>>>>> the goal's\ntwo\n"));
    scratch.pando(&["goal", "revert"]).ok();
    assert_eq!(
        [scratch.read("poem"), scratch.read("other")],
        [POEM.replace("seven", "mine"), POEM.replace("one", "mine")]
    );
    assert!(!scratch.has("new") && worktree_of(&ran).join("new/file").exists());
    scratch.pando(&["goal", "apply", "--", "new"]).ok();
    assert!(scratch.has("new/file") && scratch.read("poem").starts_with("one"));
}

#[test]
fn a_resumed_goal_goes_on_in_its_worktree_and_a_second_apply_brings_only_what_is_new() {
    let scratch = repository("[Goal]\nMaxIterations = 1");
    let first = scratch.play(&IN_WORKTREE, [edit("poem", "one", "1"), say("There is more to do.")]).0;
    scratch.pando(&["goal", "apply"]).ok();
    scratch.shell("sed -i s/1/mine/ poem");
    let second = scratch.play(&["-q", "goal", "resume"], [edit("poem", "seven", "7"), done()]).0;
    assert_eq!((ending(&second).as_str(), worktree_of(&second)), ("completed 2", worktree_of(&first)));
    assert_eq!(scratch.pando(&["goal", "worktree", "list", "--json"]).json()[0]["unapplied_files"], 1);
    assert_has(scratch.pando(&["goal", "worktree", "prune"]).ok(), "1 file not applied");
    scratch.pando(&["goal", "apply"]).ok();
    assert_eq!(scratch.read("poem"), POEM.replace("one", "mine").replace("seven", "7"));

    assert_has(scratch.pando(&["goal", "worktree", "prune"]).ok(), "Removed");
    assert_eq!((worktree_of(&first).exists(), scratch.shell("git worktree list").lines().count()), (false, 1));
    assert_has(scratch.pando(&["goal", "diff"]).ok(), "+7");
}

#[test]
fn it_needs_no_git_and_the_conversation_returns_to_the_persons_tree() {
    let (scratch, model) = (Scratch::new(), Model::start([write("a", "1"), done(), write("b", "2"), say("Written.")]));
    let mut editor = crate::acp::Editor::plain(&scratch, &model);
    editor.prompt("/goal --worktree Update the files");
    editor.prompt("/diff");
    assert_has(editor.said("agent_message_chunk"), "+++ b/a");
    editor.prompt("!touch c");
    assert_eq!([scratch.has("a"), scratch.has("c")], [false, true]);
    scratch.pando(&["goal", "apply"]).ok();
    assert_eq!(scratch.read("a"), "1");
}

#[test]
fn an_old_worktree_keeps_its_work_and_a_removed_one_its_commits() {
    let scratch = repository("");
    let commit = "echo 1 > poem; git -c user.name=x -c user.email=x@example.com commit -qam work";
    let id = scratch.play(&IN_WORKTREE, [bash(commit), done()]).0.json()["goal_id"].as_str().unwrap().to_owned();
    let journal = rusqlite::Connection::open(scratch.data.join("checkpoints.sqlite3")).unwrap();
    journal
        .execute_batch("UPDATE changes SET at = 0; UPDATE trees SET used_at = 0; UPDATE blobs SET stored_at = 0")
        .unwrap();
    scratch.results([bash("touch new")]);
    assert_has(scratch.pando(&["goal", "worktree", "prune"]).ok(), "1 file not applied");
    scratch.pando(&["goal", "apply"]).ok();
    scratch.shell("git checkout -q poem");
    scratch.pando(&["goal", "apply"]).ok();
    assert_eq!(scratch.read("poem"), "1\n");
    assert_has(scratch.pando(&["goal", "worktree", "prune"]).ok(), "its commits are on the branch");
    assert_eq!(scratch.shell(&format!("git show pando/{id}:poem")), "1\n");
}
