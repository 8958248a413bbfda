//! An executor's private map of the code: each block, once for each scoreboard that it was entered with, linked
//! to the blocks that followed it. A wave that takes a known path needs no lock, no hashing and no check of waits.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::code::{Block, Blocks, Entry};
use crate::memory::Memory;
use crate::scoreboard::Scoreboard;
use crate::wave::{Mode, Wave};
use crate::{Rule, Stop};

/// Beyond this the graph starts afresh, which bounds its memory whatever the code does.
const MAX_NODES: usize = 1 << 16;

#[derive(Debug)]
pub struct Node {
    pub block: Arc<Block>,
    pub entry: Entry,
    before: Scoreboard,
    after: Scoreboard,
    /// The two nodes that followed last.
    successors: [Link; 2],
}

#[derive(Clone, Copy, Debug)]
struct Link {
    pc: u64,
    mode: Mode,
    node: usize,
}

#[derive(Debug)]
pub struct Graph {
    blocks: Arc<Blocks>,
    nodes: Vec<Node>,
    index: FxHashMap<(Entry, Scoreboard), usize>,
}

impl Graph {
    pub fn new(blocks: Arc<Blocks>) -> Self {
        Self { blocks, nodes: Vec::new(), index: FxHashMap::default() }
    }

    pub fn is_of(&self, blocks: &Arc<Blocks>) -> bool {
        Arc::ptr_eq(&self.blocks, blocks)
    }

    #[inline(always)]
    pub fn node(&self, node: usize) -> &Node {
        &self.nodes[node]
    }

    /// The node for `entry` with no load outstanding.
    pub fn start(&mut self, entry: Entry, memory: &mut Memory) -> Result<usize, Stop> {
        self.find(entry, Scoreboard::default(), memory)
    }

    /// The node at `pc` for a wave that has just run `from`.
    #[inline(always)]
    pub fn follow(&mut self, from: usize, pc: u64, mode: Mode, memory: &mut Memory) -> Result<usize, Stop> {
        match self.nodes[from].successors.iter().find(|link| link.pc == pc && link.mode == mode) {
            Some(link) => Ok(link.node),
            None => self.link(from, pc, mode, memory),
        }
    }

    #[cold]
    fn link(&mut self, from: usize, pc: u64, mode: Mode, memory: &mut Memory) -> Result<usize, Stop> {
        let Node { entry, after, .. } = &self.nodes[from];
        let node = self.find(Entry { pc, mode, ..*entry }, after.clone(), memory)?;
        let successors = &mut self.nodes[from].successors;
        *successors = [Link { pc, mode, node }, successors[0]];
        Ok(node)
    }

    fn find(&mut self, entry: Entry, before: Scoreboard, memory: &mut Memory) -> Result<usize, Stop> {
        let key = (entry, before);
        if let Some(&node) = self.index.get(&key) {
            return Ok(node);
        }
        let block = self.blocks.get(entry, memory)?;
        let mut after = key.1.clone();
        for &(pc, effect) in &block.effects {
            after.apply(effect).map_err(|span| {
                let detail = format!("no wait covers the load into {span} before this use");
                Stop::Rule { rule: Rule::LoadOutstanding, detail, pc }
            })?;
        }
        // No wave is ever at an odd address.
        let successors = [Link { pc: 1, mode: entry.mode, node: 0 }; 2];
        self.nodes.push(Node { block, entry, before: key.1.clone(), after, successors });
        self.index.insert(key, self.nodes.len() - 1);
        Ok(self.nodes.len() - 1)
    }

    /// If the graph has grown too large, drops all but the nodes that `waves` are at.
    pub fn prune(&mut self, waves: &mut [Wave], memory: &mut Memory) -> Result<(), Stop> {
        if self.nodes.len() > MAX_NODES {
            let old = std::mem::replace(self, Self::new(self.blocks.clone()));
            for wave in waves {
                let node = old.node(wave.node);
                wave.node = self.find(node.entry, node.before.clone(), memory)?;
            }
        }
        Ok(())
    }
}
