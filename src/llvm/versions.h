// What differs in LLVM's C++ interface between the releases that offlink is built for. No other C++ file asks for the
// version. `src/versions.rs` holds such differences for the Rust files.

#pragma once

#include "llvm/CodeGen/RegisterUsageInfo.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/Instructions.h"
#include "llvm/Remarks/YAMLRemarkSerializer.h"
#include "llvm/Target/TargetMachine.h"

#if LLVM_VERSION_MAJOR < 19 || LLVM_VERSION_MAJOR > 23
#error "check each difference below for this LLVM, and then let it pass"
#endif

// ROCm ships snapshots that call themselves LLVM 22 but lack some changes of that release, so the next two differences
// are detected rather than chosen by the version.
#if __has_include("llvm/Plugins/PassPlugin.h")
#include "llvm/Plugins/PassPlugin.h"
#else
#include "llvm/Passes/PassPlugin.h"
#endif

// Writes `remark` as one YAML document. Older serializers need a mode in their constructor.
template <class Serializer = llvm::remarks::YAMLRemarkSerializer>
void writeYaml(const llvm::remarks::Remark &remark, llvm::raw_ostream &out) {
  if constexpr (std::is_constructible_v<Serializer, llvm::raw_ostream &>)
    Serializer(out).emit(remark);
  else
    Serializer(out, decltype(Serializer::Mode)::Standalone).emit(remark);
}

// `CodeGenMachine` is the class of target machine that machine passes take. `RegisterUsagePass` is the legacy pass that
// holds the register masks of interprocedural register allocation, and `registerUsage` returns the object with those
// masks.
#if LLVM_VERSION_MAJOR == 19

using CodeGenMachine = llvm::LLVMTargetMachine;
using RegisterUsagePass = llvm::PhysicalRegisterUsageInfo;

inline llvm::PhysicalRegisterUsageInfo &registerUsage(RegisterUsagePass &pass) { return pass; }

#else

using CodeGenMachine = llvm::TargetMachine;
using RegisterUsagePass = llvm::PhysicalRegisterUsageInfoWrapperLegacy;

inline llvm::PhysicalRegisterUsageInfo &registerUsage(RegisterUsagePass &pass) { return pass.getPRUI(); }

#endif

// From LLVM 21 on, a source location may have an atom group: a number that the instructions of one step of a debugger
// share. 0 means none. `withAtomGroup` returns `location` with another number.
#if LLVM_VERSION_MAJOR < 21

inline uint64_t atomGroup(const llvm::DILocation &) { return 0; }
inline llvm::DILocation *withAtomGroup(llvm::DILocation &location, uint64_t) { return &location; }

#else

inline uint64_t atomGroup(const llvm::DILocation &location) { return location.getAtomGroup(); }

inline llvm::DILocation *withAtomGroup(llvm::DILocation &location, uint64_t group) {
  return llvm::DILocation::get(location.getContext(), location.getLine(), location.getColumn(), location.getScope(),
                               location.getInlinedAt(), location.isImplicitCode(), group, location.getAtomRank());
}

#endif

// `copyOptionsFromAttributes` sets the floating-point `TargetOptions` of `machine` from the attributes of `function`.
// From LLVM 23 on, code generation reads those attributes itself, and leaves the options alone.
#if LLVM_VERSION_MAJOR < 23

inline void copyOptionsFromAttributes(llvm::TargetMachine &machine, const llvm::Function &function) {
  machine.resetTargetOptions(function);
}

inline const llvm::MCSubtargetInfo &subtargetInfo(const llvm::TargetMachine &machine) {
  return *machine.getMCSubtargetInfo();
}

#else

inline void copyOptionsFromAttributes(llvm::TargetMachine &, const llvm::Function &) {}

inline const llvm::MCSubtargetInfo &subtargetInfo(const llvm::TargetMachine &machine) {
  return machine.getMCSubtargetInfo();
}

#endif

// LLVM 23 splits `br` into two classes, and adds byte types such as `b8`, `atomicrmw elementwise`, and `!guid`, which
// holds a hash of a global's name. `renewGUID` recomputes the `!guid` of a global that has one.
#if LLVM_VERSION_MAJOR < 23

inline bool isBranch(const llvm::Instruction &instruction) { return llvm::isa<llvm::BranchInst>(instruction); }
inline bool isByteType(const llvm::Type &) { return false; }
inline const llvm::APInt *valueOfByteConstant(const llvm::Value &) { return nullptr; }
inline bool isElementwise(const llvm::AtomicRMWInst &) { return false; }
inline void renewGUID(llvm::GlobalObject &) {}

#else

inline bool isBranch(const llvm::Instruction &instruction) {
  return llvm::isa<llvm::UncondBrInst, llvm::CondBrInst>(instruction);
}

inline bool isByteType(const llvm::Type &type) { return type.isByteTy(); }

inline const llvm::APInt *valueOfByteConstant(const llvm::Value &value) {
  auto *constant = llvm::dyn_cast<llvm::ConstantByte>(&value);
  return constant ? &constant->getValue() : nullptr;
}

inline bool isElementwise(const llvm::AtomicRMWInst &instruction) { return instruction.isElementwise(); }

inline void renewGUID(llvm::GlobalObject &global) {
  if (global.hasMetadata(llvm::LLVMContext::MD_unique_id))
    global.reassignGUID();
}

#endif
