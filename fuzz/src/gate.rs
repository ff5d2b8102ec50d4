//! Stalling streams until the host lets them go. A wait for one before that fails with `TIMEOUT`.

use cuda_params::{Context, DeviceBuffer, Stream, WaitUntil};

pub struct Gate {
    word: DeviceBuffer<u32>,
    opener: Stream,
    openings: u32,
}

impl Gate {
    pub fn new(context: &Context) -> Self {
        Self { word: context.upload(&[0]).unwrap(), opener: context.stream().unwrap(), openings: 0 }
    }

    pub fn stall(&self, stream: &Stream) {
        stream.wait_value(&self.word, WaitUntil::AtLeast(self.openings + 1)).unwrap();
    }

    /// Lets all the stalled streams go, and waits for none.
    pub fn open(&mut self) {
        self.openings += 1;
        self.opener.write_value(&mut self.word, self.openings).unwrap();
    }
}

impl Drop for Gate {
    /// After a finding, each free would otherwise time out.
    fn drop(&mut self) {
        _ = self.opener.write_value(&mut self.word, self.openings + 1);
    }
}
