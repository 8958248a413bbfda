//! The instruction cache.

use std::sync::{Arc, PoisonError, RwLock};

use gfx_chip::Chip;
use rustc_hash::FxHashMap;

use crate::counts::{CLASSES, Class};
use crate::decode::{InstructionSet, MAX_WORDS};
use crate::lower::lower;
use crate::memory::{Fault, Memory};
use crate::row::ACCUMULATORS;
use crate::scoreboard::{Effect, Span};
use crate::step::{Exit, Step};
use crate::wave::Mode;
use crate::{Access, Rule, Stop};

/// Keeps a wave's turn short even in code without branches.
const MAX_INSTRUCTIONS_IN_BLOCK: u32 = 1024;

/// One GPU's decoded code, shared by its worker threads.
///
/// Code is fetched and decoded when a wave first reaches it. Like a hardware instruction cache, it then stays
/// as it was, whatever happens to the memory, until [`invalidate`](Self::invalidate).
#[derive(Debug)]
pub struct CodeCache {
    pub(crate) chip: &'static Chip,
    current: RwLock<Arc<Blocks>>,
}

impl CodeCache {
    /// An empty cache that decodes for `chip`.
    pub fn new(chip: &'static Chip) -> Self {
        Self { chip, current: RwLock::new(Blocks::new(chip)) }
    }

    /// Forgets all code. Work-groups that are running finish with what they have.
    pub fn invalidate(&self) {
        *self.current.write().unwrap_or_else(PoisonError::into_inner) = Blocks::new(self.chip);
    }

    pub(crate) fn blocks(&self) -> Arc<Blocks> {
        self.current.read().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

/// Everything that decides a block's steps, apart from its bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Entry {
    pub pc: u64,
    pub mode: Mode,
    pub wave64: bool,
}

/// The code that was decoded since the last invalidation.
#[derive(Debug)]
pub struct Blocks {
    chip: &'static Chip,
    decoded: RwLock<FxHashMap<Entry, Arc<Block>>>,
}

impl Blocks {
    fn new(chip: &'static Chip) -> Arc<Self> {
        Arc::new(Self { chip, decoded: RwLock::default() })
    }

    pub fn get(&self, entry: Entry, memory: &mut Memory) -> Result<Arc<Block>, Stop> {
        if let Some(block) = self.decoded.read().unwrap_or_else(PoisonError::into_inner).get(&entry) {
            return Ok(block.clone());
        }
        let block = Arc::new(Block::decode(self.chip, entry, memory)?);
        Ok(self.decoded.write().unwrap_or_else(PoisonError::into_inner).entry(entry).or_insert(block).clone())
    }
}

/// Instructions that run one after the other, of which only the last may branch.
#[derive(Debug)]
pub struct Block {
    pub steps: Vec<Step>,
    pub exit: Exit,
    /// The address of each step's instruction.
    pub step_pcs: Vec<u64>,
    pub effects: Vec<(u64, Effect)>,
    /// The address of the last instruction, and of the one after it.
    pub last_pc: u64,
    pub next_pc: u64,
    /// The instructions that count, by class.
    pub counted: [u64; CLASSES.len()],
    /// Those of them that no [`Step::Count`] covers.
    pub counted_at_exit: u32,
    /// How many vector registers, and how many accumulation registers, it needs.
    pub registers: [u16; 2],
}

impl Block {
    fn decode(chip: &Chip, Entry { pc, mut mode, wave64 }: Entry, memory: &mut Memory) -> Result<Self, Stop> {
        let set = InstructionSet::of(chip);
        let mut block = Self {
            steps: Vec::new(),
            exit: Exit::NEXT,
            step_pcs: Vec::new(),
            effects: Vec::new(),
            last_pc: pc,
            next_pc: pc,
            counted: [0; _],
            counted_at_exit: 0,
            registers: [0; 2],
        };
        for _ in 0..MAX_INSTRUCTIONS_IN_BLOCK {
            let pc = block.next_pc;
            let words = fetch(memory, pc, set.layout.fetch_ahead)?;
            let decoded = set.decode(chip, words);
            (block.last_pc, block.next_pc) = (pc, pc.wrapping_add(4 * decoded.words as u64));
            let class = decoded.instruction.as_ref().map_or(Class::Other, Class::of);
            let Some(lowered) =
                decoded.instruction.and_then(|it| lower(chip, it, block.next_pc, mode, wave64))
            else {
                let words = words.into_iter().take(decoded.words).collect();
                block.exit = Exit::Stop(Box::new(Stop::Unsupported { name: decoded.name.into(), pc, words }));
                break;
            };
            block.counted[class as usize] += u64::from(lowered.counted);
            block.counted_at_exit += u32::from(lowered.counted);
            if lowered.writes_exec {
                block.steps.push(Step::Count(std::mem::take(&mut block.counted_at_exit)));
            }
            block.steps.extend(lowered.steps);
            block.step_pcs.resize(block.steps.len(), pc);
            block.effects.extend(lowered.effects.into_iter().map(|effect| (pc, effect)));
            mode = lowered.mode;
            if let Some(exit) = lowered.exit {
                block.exit = exit;
                break;
            }
        }
        block.registers = block.vector_spans().fold([0; 2], |[vgprs, agprs], (_, span)| {
            let [more_vgprs, more_agprs] = registers_for(span);
            [vgprs.max(more_vgprs), agprs.max(more_agprs)]
        });
        Ok(block)
    }

    /// The vector registers that its instructions name, each with the instruction's address.
    pub fn vector_spans(&self) -> impl Iterator<Item = (u64, Span)> {
        self.effects.iter().filter_map(|&(pc, effect)| Some((pc, effect.span().filter(|span| span.vector)?)))
    }
}

/// How many vector registers, and how many accumulation registers, a wave must have to use `span`.
pub fn registers_for(span: Span) -> [u16; 2] {
    match span.registers() {
        run if run.start < ACCUMULATORS => [run.end, 0],
        run => [0, run.end - ACCUMULATORS],
    }
}

fn fetch(memory: &mut Memory, pc: u64, ahead: u64) -> Result<[u32; MAX_WORDS], Stop> {
    memory.window(pc, Access::Execute).map_err(|fault| fault.at(pc))?;
    check_prefetch(memory, pc, 4 + ahead)?;
    let mut bytes = [[0; 4]; MAX_WORDS];
    let fetched = MAX_WORDS.min(1 + ahead as usize / 4);
    memory.read(pc, bytes[..fetched].as_flattened_mut(), Access::Execute).map_err(|fault| fault.at(pc))?;
    Ok(bytes.map(u32::from_le_bytes))
}

/// Checks that the prefetcher can read `length` bytes from `pc`.
pub fn check_prefetch(memory: &mut Memory, pc: u64, length: u64) -> Result<(), Stop> {
    match memory.probe(pc, length, Access::Execute) {
        Err(Fault::Page { address, .. }) if address != pc => {
            let detail = format!("instruction prefetch reaches {address:#x}, which is not mapped as code");
            Err(Stop::Rule { rule: Rule::PrefetchUnmapped, detail, pc })
        }
        other => other.map_err(|fault| fault.at(pc)),
    }
}
