// Runs the optimizer's pipeline, or one stage of it, for the other C++ files.

#pragma once

#include "shim.h"

// A range of the optimizer's pipeline. `PipelineStage` in `machine.rs` describes each, and has the same numbers.
enum class PipelineStage : unsigned { All = 0, Early = 1, LateExceptLDS = 2, Late = 3 };

extern "C" bool OfflinkRunPasses(LLVMModuleRef module, const Text *pipeline, PipelineStage stage,
                                 LLVMTargetMachineRef machine, bool vectorize, bool hooksOpenMPOpt,
                                 bool hooksLDSLowering, bool withPlugins, void *message);
