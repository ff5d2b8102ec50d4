//! Holds a call's block against the crate's rules, and decides which findings are true of this program.

use cuda_params::raw::{CUDA_ERROR_INVALID_VALUE, CUDA_SUCCESS, CUresult};
use cuda_params::{Ground, Rule, Severity, Violation};

use super::block::Block;
use super::notice::{Notice, Notices};
use super::state::State;
use super::{Watched, driver, host};
use crate::rules::OwnRule;

/// When a finding is reported.
#[derive(PartialEq)]
enum When {
    Never,
    AtOnce,
    IfRefused,
    /// If the driver takes the call, it is only a warning.
    AfterTheCall,
}

pub struct Check<'a> {
    pub block: Block<'a>,
    later: Vec<(Violation, When)>,
    has_error: bool,
}

impl<'a> Check<'a> {
    pub const fn new(block: Block<'a>) -> Self {
        Self { block, later: Vec::new(), has_error: false }
    }

    /// For a block whose addresses are known to be good, which leaves nothing to ask the driver.
    pub fn by_its_own_rules(&mut self, notices: &mut Notices) {
        // SAFETY: with no context, no handle is used.
        self.sort(unsafe { self.block.findings(None) }, notices);
    }

    fn sort(&mut self, mut findings: Vec<Violation>, notices: &mut Notices) {
        // An end that runs past its allocation often meets the next one.
        if findings.iter().any(|finding| finding.rule == Rule::PastAllocation) {
            findings.retain(|finding| finding.rule != Rule::Overlap);
        }
        for finding in findings {
            let when = self.when(&finding);
            self.has_error |= when != When::Never && finding.rule.severity() == Severity::Error;
            match when {
                When::Never => {}
                When::AtOnce => notices.push(self.notice(&finding, finding.rule.severity())),
                _ => self.later.push((finding, when)),
            }
        }
    }

    fn notice(&self, finding: &Violation, severity: Severity) -> Notice {
        let notice = Notice::of(finding, severity);
        // A 1D copy has no tags and no pitch.
        match (finding.rule, &self.block) {
            (Rule::NotDeviceMemory | Rule::NotHostMemory, Block::Flat(_)) => {
                notice.with_fix("put the destination first, name the right direction, and pass live memory")
            }
            (Rule::PastAllocation, Block::Flat(_)) => notice.with_fix("copy fewer bytes, or allocate more"),
            _ => notice,
        }
    }

    fn when(&self, finding: &Violation) -> When {
        // Another driver or device may take what the rules were seen to refuse. The host back end refuses less than any.
        let if_refused = if host::is_on() { When::AtOnce } else { When::IfRefused };
        let is_unmapped = (finding.rule, finding.limit) == (Rule::PastAllocation, 0);
        match (finding.rule, &self.block) {
            // A template, whose address comes later.
            (Rule::UncheckedNull, Block::TensorMap(_)) => When::Never,
            // Triton's ragged descriptors rely on addresses that wrap round.
            (Rule::SizeOverflow, Block::TensorMap(_)) => When::AfterTheCall,
            // Over an empty buffer, it may never be read.
            (Rule::EmptyTexture, _) => When::AfterTheCall,
            // A value of -1 sets every bit, whatever the element's size.
            (Rule::FillValue, _) if finding.value == u64::from(u32::MAX) => When::Never,
            (Rule::Overlap, block) if block.copies_onto_itself() => When::Never,
            // With unified addressing, a driver may find the direction from the addresses.
            (Rule::NotHostMemory, Block::Flat(_)) => When::AfterTheCall,
            // A graph may allocate the address, or the program map it, by the time that it is used.
            (Rule::NotDeviceMemory, block) if block.moves_memory() => if_refused,
            (Rule::NotDeviceMemory, _) if State::lock().has_graph_memory => When::IfRefused,
            (Rule::NotDeviceMemory, _) => When::AfterTheCall,
            _ if is_unmapped => When::IfRefused,
            (rule, _) if rule.ground() == Ground::Refused => if_refused,
            _ => When::AtOnce,
        }
    }
}

impl Watched for Check<'_> {
    fn before(&mut self, notices: &mut Notices) {
        let arrays = self.block.arrays();
        let destroyed = (!arrays.is_empty()).then(|| {
            let state = State::lock();
            arrays.iter().find_map(|&array| state.objects.use_array(array))
        });
        if let Some(notice) = destroyed.flatten() {
            self.has_error = true;
            return notices.push(notice);
        }
        // SAFETY: the driver is about to use these handles too, and none is known to be destroyed.
        self.sort(unsafe { self.block.findings(driver::current_context().as_ref()) }, notices);
    }

    fn after(&mut self, result: CUresult, notices: &mut Notices) {
        for (finding, when) in &self.later {
            if result != CUDA_SUCCESS {
                notices.push(self.notice(finding, finding.rule.severity()));
            } else if *when == When::AfterTheCall {
                notices.push(self.notice(finding, Severity::Warning));
            }
        }
        if result == CUDA_ERROR_INVALID_VALUE && !self.has_error {
            let problem = "the driver answered INVALID_VALUE, but the block breaks no rule";
            notices.push(Notice::new(OwnRule::Unexplained, problem, "check the call's other arguments"));
        }
    }

    fn describe(&self) -> String {
        self.block.to_string()
    }
}
