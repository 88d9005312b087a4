//! The result of a job, which is what the cache stores.
//!
//! A *job* compiles a slice or a piece. A *slice* is a few kernels with all that they reach, optimized as one module. A
//! large one is then cut into *pieces*, each of which becomes an object.

use crate::bitcode::calls::Function;
use crate::bitcode::pieces::Piece;
use crate::bitcode::shards::Calls;
use crate::formats::resources::Spills;
use crate::llvm::{self, CalleeUsage, References};
use crate::model;
use crate::remark::Remark;
use crate::target::{Assembled, ObjectUsage};
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

/// Everything that a job produces. The same job always gives the same bytes.
#[derive(Default, Serialize, Deserialize)]
pub struct Compiled {
    pub code: Code,
    /// The symbols that the optimized code needs from elsewhere.
    pub imports: Vec<String>,
    /// The libcalls for the optimized code's operations that the backend has no code for. If there are any, the job has
    /// generated no object.
    pub missing_libcalls: BTreeSet<String>,
    pub warnings: Vec<String>,
    pub remarks: Vec<Remark>,
    /// The calls and the stack variables of each function after optimization, by symbol.
    pub functions: BTreeMap<String, Function>,
    /// Which symbols refer to which. This is recorded before optimization, since a remark may be about a function that
    /// inlining then removes. Only the job of a slice records it.
    pub references: Option<References>,
    /// The variables in `__shared__` memory or LDS before optimization, by symbol.
    pub shared_variables: BTreeMap<String, llvm::Variable>,
}

/// The code that a job gives.
#[derive(Serialize, Deserialize)]
pub enum Code {
    /// A job gives one object. For a slice that was cut, the link gathers the objects of all its pieces here.
    Objects(Vec<Object>),
    /// The slice was optimized and cut into pieces, each of which needs a job of its own.
    Cut(Cut),
    /// The bitcode that declares the functions of a shard, which is some functions of a large slice.
    Declarations(Bytes),
    Shard(Box<OptimizedShard>),
    /// A shard has this, which is not known to work across shards. Its slice must be optimized as one module.
    Refused(String),
    /// A SYCL image, and perhaps a second one in which each specialization constant has its default value.
    SyclImages(Vec<model::sycl::Image>),
}

impl Default for Code {
    fn default() -> Self {
        Self::Objects(Vec::new())
    }
}

/// The code of a slice or a piece, with what the backend and the assembler said about it.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Object {
    /// An object file for the device linker, or bitcode if the slices are to be linked into one module.
    pub code: Bytes,
    /// The text that `code` was assembled from. It is empty if the target has no external assembler.
    pub assembly: Bytes,
    /// What the assembler printed.
    pub messages: String,
    /// The spills that the assembler reported for each function, by symbol.
    pub spills: BTreeMap<String, Spills>,
    pub resource_usage: ObjectUsage,
    /// What the backend must know of this object's functions, such as the registers that they use, to compile their
    /// callers in later pieces of the same slice. Nothing else reads this field.
    pub exports: CalleeUsage,
}

impl Object {
    /// Replaces the text in `code` with what the external assembler has made of it.
    pub fn set_assembled(&mut self, assembled: Assembled) {
        self.assembly = std::mem::replace(&mut self.code, assembled.object.into());
        self.messages = assembled.messages;
        self.spills = assembled.spills;
    }
}

/// An optimized slice whose code is still to be generated.
#[derive(Serialize, Deserialize)]
pub struct Cut {
    pub bitcode: Bytes,
    pub pieces: Vec<Piece>,
}

/// A shard that has had all passes but those that must see the whole slice.
#[derive(Serialize, Deserialize)]
pub struct OptimizedShard {
    /// The bitcode of the shard, from which pieces take the bodies of their functions.
    pub bodies: Bytes,
    /// The same with a skeleton in place of each function.
    pub skeletons: Bytes,
    /// Only the main shard has wrappers.
    pub wrappers: Option<Wrappers>,
    /// The calls to functions that the shard does not define.
    pub calls: Calls,
}

/// What the optimizer has made of the wrappers that stood for other shards' functions in the main shard.
#[derive(Default, Serialize, Deserialize)]
pub struct Wrappers {
    pub bitcode: Bytes,
    /// The index of each wrapper among the symbols of `bitcode`, by its name.
    pub functions: BTreeMap<String, u32>,
    /// The indices of the constants whose values `bitcode` has.
    pub constants: BTreeSet<u32>,
}

impl Compiled {
    /// Returns the objects for the device linker. A SYCL image has none, nor has a slice whose pieces are not yet
    /// compiled.
    pub fn objects(&self) -> &[Object] {
        match &self.code {
            Code::Objects(objects) => objects,
            _ => &[],
        }
    }

    /// Returns the object that a job has generated, or `None` if the job has cut its slice or made a SYCL image.
    pub fn generated_object(&mut self) -> Option<&mut Object> {
        match &mut self.code {
            Code::Objects(objects) => objects.first_mut(),
            _ => None,
        }
    }

    /// Returns the SYCL images. The job of a slice or a piece gives none.
    pub fn sycl_images(&self) -> &[model::sycl::Image] {
        match &self.code {
            Code::SyclImages(images) => images,
            _ => &[],
        }
    }

    /// Takes the cut out of a slice that was cut, and leaves an empty list for the objects of its pieces.
    pub fn take_cut(&mut self) -> Option<Cut> {
        match std::mem::take(&mut self.code) {
            Code::Cut(cut) => Some(cut),
            other => {
                self.code = other;
                None
            }
        }
    }

    /// Adds the result of a piece to that of its slice, after [`Self::take_cut`].
    pub fn add_piece(&mut self, piece: Self) {
        let (Code::Objects(objects), Code::Objects(added)) = (&mut self.code, piece.code) else {
            unreachable!("a piece gives an object, and the cut has been taken from its slice");
        };
        objects.extend(added);
        self.warnings.extend(piece.warnings);
        self.remarks.extend(piece.remarks);
        // If the slice has described skeletons, the piece describes the real functions. But only the slice has seen all
        // the uses of a function's address.
        for (name, function) in piece.functions {
            let is_address_taken = self.functions.get(&name).is_some_and(|skeleton| skeleton.is_address_taken);
            self.functions.insert(name, Function { is_address_taken, ..function });
        }
    }

    /// Serializes the result.
    pub fn to_bytes(&self) -> Vec<u8> {
        postcard::to_stdvec(self).expect("a result is plain data")
    }
}
