// What differs in LLVM's C++ interface between the releases that offlink is built for. No other C++ file asks for the
// version. `src/versions.rs` holds such differences for the Rust files.

#pragma once

#include "llvm/CodeGen/RegisterUsageInfo.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/Remarks/YAMLRemarkSerializer.h"
#include "llvm/Target/TargetMachine.h"

#if LLVM_VERSION_MAJOR < 19 || LLVM_VERSION_MAJOR > 22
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
