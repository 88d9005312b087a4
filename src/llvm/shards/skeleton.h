// Declares what the files that make, lower and fill in skeletons share.
//
// The *skeleton* of an optimized function is a function of the same type and attributes, with a body of a few
// instructions. That body makes the same calls and refers to the same symbols, and does nothing else. So LLVM's passes
// over the whole module, such as the layout of LDS, decide for a module of skeletons what they would decide for the
// real functions. The real bodies are put back just before their code is generated.
//
// A skeleton's body is one block, which has:
//
// - A call with an operand bundle, whose operand `n` is the `n`th symbol that the real body refers to.
// - A call for each direct callee, and one for each type of indirect call.
// - A load from each variable whose address LDS lowering assigns.
//
// A symbol that is only called, or that has such a load, is poison in the bundle. Its number is on the call or the
// load.

#pragma once

#include "../shim.h"

#include "llvm/ADT/SetVector.h"

// The address space of LDS, or `__shared__` memory.
inline constexpr unsigned sharedAddressSpace = 3;

// The tag of the operand bundle that lists a skeleton's symbols.
inline constexpr llvm::StringLiteral symbolsBundle = "offlink.symbols";
// The metadata on each instruction of a new skeleton. An instruction without it was added by one of LLVM's passes. Its
// operand, if it has one, is the number of the symbol that the instruction calls or loads.
inline constexpr llvm::StringLiteral skeletonMetadata = "offlink.skeleton";

// The attributes of a skeleton. `shards/mod.rs` describes the first three.
inline constexpr llvm::StringLiteral instructionsAttribute = "offlink-instructions";
inline constexpr llvm::StringLiteral bodyIndexAttribute = "offlink-body";
inline constexpr llvm::StringLiteral shardAttribute = "offlink-shard";
// The attributes that LLVM has inferred from the real body and that hold for a caller only if they hold for all its
// callees, as `name=value` with semicolons in between.
inline constexpr llvm::StringLiteral bottomUpAttribute = "offlink-bottom-up";

// A body that waits to be moved into the function `f` is called this, followed by `f`.
inline constexpr llvm::StringLiteral bodyPrefix = "offlink.body.";

// Returns the symbols that the instructions of `function` refer to, in the order of their first use. Intrinsics are
// left out. Writing and reading bitcode keeps that order.
llvm::SetVector<llvm::GlobalValue *> symbolsUsedBy(llvm::Function &function);
