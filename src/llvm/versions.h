// What differs in LLVM's C++ interface between the releases that offlink is built for. No other C++ file asks for
// the version. `src/versions.rs` is the same for Rust.

#pragma once

#include "llvm/CodeGen/RegisterUsageInfo.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/Remarks/YAMLRemarkSerializer.h"
#include "llvm/Target/TargetMachine.h"

#if LLVM_VERSION_MAJOR == 19

#include "llvm/Passes/PassPlugin.h"

using CodeGenMachine = llvm::LLVMTargetMachine;
using RegisterUsagePass = llvm::PhysicalRegisterUsageInfo;

inline llvm::PhysicalRegisterUsageInfo &registerUsage(RegisterUsagePass &pass) { return pass; }

inline void writeYaml(const llvm::remarks::Remark &remark, llvm::raw_ostream &out) {
  llvm::remarks::YAMLRemarkSerializer(out, llvm::remarks::SerializerMode::Standalone).emit(remark);
}

#elif LLVM_VERSION_MAJOR == 22

#include "llvm/Plugins/PassPlugin.h"

using CodeGenMachine = llvm::TargetMachine;
using RegisterUsagePass = llvm::PhysicalRegisterUsageInfoWrapperLegacy;

inline llvm::PhysicalRegisterUsageInfo &registerUsage(RegisterUsagePass &pass) { return pass.getPRUI(); }

inline void writeYaml(const llvm::remarks::Remark &remark, llvm::raw_ostream &out) {
  llvm::remarks::YAMLRemarkSerializer(out).emit(remark);
}

#else
#error "this LLVM needs a branch here"
#endif
