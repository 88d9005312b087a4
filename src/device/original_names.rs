//! Puts the original names into all that the jobs of a slice give, whether they ran now or the cache had their results.
//!
//! Each struct is taken apart whole, so that a new field cannot be forgotten.

use crate::bitcode::calls::{Call, Function};
use crate::bitcode::{self, rename};
use crate::canonical::{MARK, Placeholders};
use crate::error::Error;
use crate::formats::elf_texts::{self, Rewrite};
use crate::formats::{self, device_elf};
use crate::job::{Code, Compiled, Object};
use crate::remark::Remark;
use crate::target::{Family, FunctionUsage, ObjectUsage};
use std::collections::BTreeMap;

pub struct OriginalNames<'a> {
    pub placeholders: &'a Placeholders,
    pub family: &'a Family,
}

impl OriginalNames<'_> {
    /// Fails if an object holds a name where it cannot be changed.
    pub fn restore_in_result(&self, compiled: &mut Compiled) -> formats::Result<()> {
        if self.placeholders.is_empty() {
            return Ok(());
        }
        let Compiled { code, imports, warnings, remarks, functions, references, shared_variables } = compiled;
        let symbols = references.iter_mut().flat_map(|references| &mut references.names);
        imports.iter_mut().chain(warnings).chain(symbols).for_each(|text| self.in_text(text));
        for Remark { function, arguments, location: _, kind: _, pass: _, name: _ } in remarks {
            self.in_text(function);
            arguments.iter_mut().for_each(|argument| self.in_text(&mut argument.value));
        }
        self.in_keys(functions);
        self.in_keys(shared_variables);
        for Function { calls, location: _, grows_stack: _, arrays: _, is_pointed_at: _ } in functions.values_mut() {
            calls.iter_mut().flat_map(|Call { callee, .. }| callee).for_each(|callee| self.in_text(callee));
        }
        match code {
            Code::Objects(objects) => objects.iter_mut().try_for_each(|object| self.in_object(object)),
            // The pieces of a cut are compiled under canonical names, and a SYCL image never has any.
            Code::Cut(_) | Code::SyclImages(_) => Ok(()),
        }
    }

    pub fn restore_in_error(&self, mut error: Error) -> Error {
        if let Error::Compile { cause: text, .. } | Error::Tool { output: text, .. } = &mut error {
            self.in_text(text);
        }
        error
    }

    /// For a file that `--save-temps` keeps. `None` if it stays as it is.
    pub fn restore_in_stage(&self, bytes: &[u8]) -> Option<Vec<u8>> {
        match bytes {
            _ if self.placeholders.is_empty() => None,
            _ if bitcode::is_bitcode(bytes) => rename::restore(bytes, self.placeholders).ok().flatten(),
            _ if device_elf::is_elf(bytes) => self.in_elf(bytes).ok(),
            _ => self.placeholders.restore_bytes(bytes),
        }
    }

    fn in_text(&self, text: &mut String) {
        *text = self.placeholders.restored(std::mem::take(text));
    }

    fn in_keys<T>(&self, map: &mut BTreeMap<String, T>) {
        *map = std::mem::take(map).into_iter().map(|(name, value)| (self.placeholders.restored(name), value)).collect();
    }

    fn in_object(&self, object: &mut Object) -> formats::Result<()> {
        let Object {
            code,
            assembly,
            messages,
            spills,
            resource_usage: ObjectUsage { functions, address_taken },
            exports: _,
        } = object;
        if memchr::memmem::find(code, MARK.as_bytes()).is_some() {
            *code = self.in_elf(code)?.into();
        }
        if let Some(restored) = self.placeholders.restore_bytes(assembly) {
            *assembly = restored.into();
        }
        address_taken.iter_mut().chain([messages]).for_each(|text| self.in_text(text));
        self.in_keys(spills);
        self.in_keys(functions);
        for FunctionUsage {
            callees,
            is_kernel: _,
            without_callees: _,
            spill_bytes: _,
            signature: _,
            called_signatures: _,
        } in functions.values_mut()
        {
            *callees = std::mem::take(callees).into_iter().map(|name| self.placeholders.restored(name)).collect();
        }
        Ok(())
    }

    fn in_elf(&self, object: &[u8]) -> formats::Result<Vec<u8>> {
        let with_records = self.family.renaming.rename_in_records(object, &|name| self.placeholders.restore(name))?;
        let filler = |section: &str| self.family.renaming.padding_byte(section);
        let new_text = |text: &[u8]| self.placeholders.restore_bytes(text);
        let rewrite = Rewrite { mark: MARK, new_text: &new_text, filler: &filler };
        elf_texts::rewrite(with_records.as_deref().unwrap_or(object), &rewrite)
    }
}
