//! Where three or more paths meet, LLVM 22 can give one path the value of another (mended by its PR 183792).
//!
//! It happens as control flow is structured, where an `else` block passes a phi a value that costs nothing to
//! compute from outside operands. No option stops that. So the IR is read just before that pass, and if it has
//! such a value, every phi gets its values from empty blocks instead.

use std::collections::{HashMap, HashSet};

use petgraph::Direction::Incoming;
use petgraph::algo::has_path_connecting;
use petgraph::prelude::{DfsPostOrder, DiGraphMap};
use petgraph::visit::Walker;

/// Instructions that LLVM never takes to be free, when a phi uses them.
const COSTLY: &[&str] = &[
    "add",
    "and",
    "ashr",
    "atomicrmw",
    "fadd",
    "fcmp",
    "fdiv",
    "fmul",
    "fsub",
    "icmp",
    "load",
    "lshr",
    "mul",
    "or",
    "phi",
    "select",
    "shl",
    "sub",
    "xor",
];

const JUMP: &str = "  br label ";

/// Whether any function in `ir` has such a value.
pub(crate) fn may_be_in(ir: &str) -> bool {
    ir.split("\ndefine ").any(|function| {
        let suspects: HashSet<_> = jumping_blocks(function).flat_map(free_values).collect();
        let passed = function.lines().flat_map(incoming).filter(|pair| suspects.contains(pair));
        any_may_be_else(function, passed.map(|(_, label)| label).collect())
    })
}

/// An `else` comes after the other target of its branch. So a block that leads to that target is none, which
/// clears the block before most loops.
fn any_may_be_else(function: &str, labels: HashSet<&str>) -> bool {
    const ENTRY: &str = "";
    let mut branches = DiGraphMap::<&str, ()>::new();
    branches.add_node(ENTRY);
    for (index, block) in function.split("\n\n").enumerate() {
        let own = block.lines().find_map(label_of).filter(|_| index > 0).unwrap_or(ENTRY);
        let targets = block
            .lines()
            .filter(|line| line.starts_with("  br "))
            .flat_map(|line| line.split("label %").skip(1));
        branches.extend(targets.filter_map(|target| Some((own, target.split(',').next()?))));
    }
    let finished: HashMap<_, _> = DfsPostOrder::new(&branches, ENTRY).iter(&branches).zip(0..).collect();
    let forward = branches.all_edges().filter(|(from, to, ())| finished.get(to) < finished.get(from));
    let forward = DiGraphMap::<&str, ()>::from_edges(forward);
    labels.into_iter().any(|label| {
        let mut others =
            branches.neighbors_directed(label, Incoming).flat_map(|branch| branches.neighbors(branch));
        others.any(|other| !has_path_connecting(&forward, label, other, None))
    })
}

/// Gives each jump a block of its own.
pub(crate) fn isolate_jumps(ir: &str) -> String {
    let isolate = |function: &str| {
        let labels: HashSet<_> = jumping_blocks(function).map(|(label, _)| label).collect();
        let (mut lines, mut own) = (Vec::new(), None);
        for line in function.lines() {
            own = label_of(line).or(own);
            if let Some(label) = own.filter(|_| line.starts_with(JUMP)) {
                lines.push(format!("{JUMP}%{0}\n{0}:", jump_label(label)));
            }
            let moved = incoming(line).map(|(_, label)| label).filter(|label| labels.contains(label));
            lines.push(moved.fold(line.to_owned(), |line, label| {
                line.replace(&format!(", %{label} ]"), &format!(", %{} ]", jump_label(label)))
            }));
        }
        lines.join("\n")
    };
    ir.split("\ndefine ").map(isolate).collect::<Vec<_>>().join("\ndefine ")
}

fn jump_label(label: &str) -> String {
    format!("\"jump from {}\"", label.trim_matches('"'))
}

fn label_of(line: &str) -> Option<&str> {
    let (label, rest) = line.split_once(':')?;
    let is_label = !label.starts_with([' ', ';']) && (rest.is_empty() || rest.trim_start().starts_with("; "));
    is_label.then_some(label)
}

/// The label and the text of each block that has one successor. Blank lines separate blocks.
fn jumping_blocks(function: &str) -> impl Iterator<Item = (&str, &str)> {
    let blocks = function.split("\n\n").filter(|block| block.lines().any(|line| line.starts_with(JUMP)));
    blocks.filter_map(|block| Some((block.lines().find_map(label_of)?, block)))
}

/// The block's values that may be free and need none of its others, each with the block's label.
fn free_values<'a>((label, block): (&'a str, &'a str)) -> Vec<(&'a str, &'a str)> {
    let definitions = || block.lines().filter_map(|line| line.trim_start().split_once(" = "));
    let own: HashSet<_> = definitions().map(|(name, _)| name).collect();
    let may_move = |instruction: &str| {
        let mut words = instruction.split([' ', ',', '(', ')']);
        // LLVM adds a ballot to each atomic on a uniform address.
        let is_costly = COSTLY.contains(&words.next().unwrap_or_default())
            || instruction.contains("@llvm.amdgcn.ballot.");
        !is_costly && !words.any(|word| own.contains(word))
    };
    definitions().filter(|(_, instruction)| may_move(instruction)).map(|(name, _)| (name, label)).collect()
}

/// If the line is a phi, its values and the labels that they come from.
fn incoming(line: &str) -> impl Iterator<Item = (&str, &str)> {
    let pairs = line.split_once(" = phi ").map_or("", |(_, pairs)| pairs).split(" ]");
    pairs.filter_map(|pair| {
        let (value, label) = pair.rsplit_once(", %")?;
        Some((value.rsplit(' ').next()?, label))
    })
}
