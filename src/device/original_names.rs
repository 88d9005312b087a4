//! Puts the original symbol names back into the results of compiling, whether those are fresh or come from the cache.
//!
//! Code is compiled and cached under *canonical names*, in which a placeholder stands for each inode, line number or
//! hash that an unrelated edit would change. Objects, remarks, warnings and errors all come back with those names.
//!
//! Each struct is destructured without `..`, so that a new field cannot be forgotten.

use crate::bitcode::calls::{Call, Function};
use crate::bitcode::{self, rename};
use crate::canonical::{MARK, Placeholders};
use crate::error::Error;
use crate::formats::elf_strings::{self, Rewrite};
use crate::formats::{self, device_elf};
use crate::job::{Code, Compiled, Object};
use crate::remark::Remark;
use crate::target::{Family, FunctionUsage, ObjectUsage};
use std::collections::BTreeMap;

/// Restores the names of one slice, which is a group of kernels that are compiled together.
pub struct OriginalNames<'a> {
    pub placeholders: &'a Placeholders,
    /// The target's family, such as NVPTX or AMDGPU, which knows where its objects hold names.
    pub family: &'a Family,
}

impl OriginalNames<'_> {
    /// Restores every name in `compiled`. Fails if an object holds a name where it cannot be changed.
    pub fn restore_in_result(&self, compiled: &mut Compiled) -> formats::Result<()> {
        if self.placeholders.is_empty() {
            return Ok(());
        }
        let Compiled { code, imports, warnings, remarks, functions, references, shared_variables, missing_libcalls: _ } =
            compiled;

        self.restore_in_texts(imports);
        self.restore_in_texts(warnings);
        if let Some(references) = references {
            self.restore_in_texts(&mut references.names);
        }
        for remark in remarks {
            self.restore_in_remark(remark);
        }

        self.restore_in_keys(functions);
        self.restore_in_keys(shared_variables);
        for function in functions.values_mut() {
            self.restore_in_calls(function);
        }

        match code {
            Code::Objects(objects) => {
                for object in objects {
                    self.restore_in_object(object)?;
                }
            }
            // Bitcode from which code has yet to be generated must keep its canonical names. A SYCL image is never
            // given canonical names.
            Code::Cut(_) | Code::Declarations(_) | Code::Shard(_) | Code::Refused(_) | Code::SyclImages(_) => {}
        }
        Ok(())
    }

    /// Returns `error` with the original names in what LLVM or a tool said.
    pub fn restore_in_error(&self, mut error: Error) -> Error {
        if let Error::Compile { cause: text, .. } | Error::Tool { output: text, .. } = &mut error {
            self.restore_in_text(text);
        }
        error
    }

    /// Returns a file that `--save-temps` keeps, with the original names. Returns `None` if the file needs no change or
    /// cannot be changed.
    pub fn restore_in_stage(&self, bytes: &[u8]) -> Option<Vec<u8>> {
        if self.placeholders.is_empty() {
            None
        } else if bitcode::is_bitcode(bytes) {
            rename::restore(bytes, self.placeholders).ok().flatten()
        } else if device_elf::is_elf(bytes) {
            self.restore_in_elf(bytes).ok()
        } else {
            self.placeholders.restore_bytes(bytes)
        }
    }

    fn restore_in_text(&self, text: &mut String) {
        *text = self.placeholders.restored(std::mem::take(text));
    }

    fn restore_in_texts(&self, texts: &mut [String]) {
        for text in texts {
            self.restore_in_text(text);
        }
    }

    fn restore_in_keys<T>(&self, map: &mut BTreeMap<String, T>) {
        *map = std::mem::take(map).into_iter().map(|(name, value)| (self.placeholders.restored(name), value)).collect();
    }

    fn restore_in_remark(&self, remark: &mut Remark) {
        let Remark { function, arguments, location: _, kind: _, pass: _, name: _ } = remark;
        self.restore_in_text(function);
        for argument in arguments {
            self.restore_in_text(&mut argument.value);
        }
    }

    fn restore_in_calls(&self, function: &mut Function) {
        let Function {
            calls,
            location: _,
            grows_stack: _,
            arrays: _,
            is_address_taken: _,
            runs_per_instruction: _,
            call_operators: _,
        } = function;
        for Call { callee, .. } in calls {
            if let Some(callee) = callee {
                self.restore_in_text(callee);
            }
        }
    }

    fn restore_in_object(&self, object: &mut Object) -> formats::Result<()> {
        let Object { code, assembly, messages, spills, resource_usage, exports: _ } = object;
        // Each placeholder holds `MARK`, so an object without that text needs no change.
        if memchr::memmem::find(code, MARK.as_bytes()).is_some() {
            *code = self.restore_in_elf(code)?.into();
        }
        if let Some(restored) = self.placeholders.restore_bytes(assembly) {
            *assembly = restored.into();
        }

        self.restore_in_text(messages);
        self.restore_in_keys(spills);
        self.restore_in_resource_usage(resource_usage);
        Ok(())
    }

    fn restore_in_resource_usage(&self, usage: &mut ObjectUsage) {
        let ObjectUsage { functions, address_taken } = usage;
        self.restore_in_texts(address_taken);
        self.restore_in_keys(functions);

        for function in functions.values_mut() {
            let FunctionUsage {
                callees,
                is_kernel: _,
                without_callees: _,
                spill_bytes: _,
                signature: _,
                called_signatures: _,
            } = function;
            *callees = std::mem::take(callees).into_iter().map(|name| self.placeholders.restored(name)).collect();
        }
    }

    /// Returns the ELF file `object` with the original names in its strings, and in the records that only this family
    /// has, such as AMDGPU's metadata note.
    fn restore_in_elf(&self, object: &[u8]) -> formats::Result<Vec<u8>> {
        let renaming = self.family.renaming;
        let with_records = renaming.rename_in_records(object, &|name| self.placeholders.restore(name))?;

        let rewrite = Rewrite {
            mark: MARK,
            new_text: &|text| self.placeholders.restore_bytes(text),
            filler: &|section| renaming.padding_byte(section),
        };
        elf_strings::rewrite(with_records.as_deref().unwrap_or(object), &rewrite)
    }
}
