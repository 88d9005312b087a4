//! Tells the host link which kernels a target's image lacks because no host code can launch them.

use super::{Plan, PlanKind};

impl Plan<'_> {
    /// Returns the kernels that were dropped as unused. The host must not register them.
    pub fn dropped_kernels(&self) -> impl Iterator<Item = &String> {
        let dropped = match &self.kind {
            PlanKind::LinkedImage(image) => Some(&image.expected_symbols.dropped_kernels),
            PlanKind::SyclImages(_) => None,
        };
        dropped.into_iter().flatten()
    }
}
