// Answers the calls of `__nvvm_reflect`, by which NVIDIA's libdevice asks how it is compiled.
//
// LLVM's NVVMReflect pass takes the answers from the flags of a module, so it cannot give two of its functions
// different ones.

#include "../shim.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Constants.h"

using namespace llvm;

extern "C" {

// Replaces with `answer` each call that asks `question`, such as `__CUDA_FTZ`.
void OfflinkAnswerReflection(LLVMModuleRef module, const Text *question, unsigned answer) {
  for (StringRef name : {"__nvvm_reflect", "__nvvm_reflect_ocl", "llvm.nvvm.reflect"}) {
    Function *reflect = unwrap(module)->getFunction(name);
    if (!reflect)
      continue;
    for (User *user : make_early_inc_range(reflect->users())) {
      auto *call = dyn_cast<CallInst>(user);
      StringRef asked;
      if (!call || call->getCalledOperand() != reflect || call->arg_size() != 1 || !call->getType()->isIntegerTy())
        continue;
      if (getConstantStringInfo(call->getArgOperand(0)->stripPointerCasts(), asked) && asked == question->ref()) {
        call->replaceAllUsesWith(ConstantInt::get(call->getType(), answer));
        call->eraseFromParent();
      }
    }
  }
}

// Sets the module flag `name` to `value`, if the module has that flag. `Module::setModuleFlag` would change a node that
// other modules of the context share.
void OfflinkSetReflectionFlag(LLVMModuleRef module, const Text *name, unsigned value) {
  Constant *number = ConstantInt::get(Type::getInt32Ty(unwrap(module)->getContext()), value);
  NamedMDNode *flags = unwrap(module)->getOrInsertModuleFlagsMetadata();
  for (unsigned index = 0; index < flags->getNumOperands(); index++) {
    MDNode *flag = flags->getOperand(index);
    if (flag->getOperand(1).equalsStr(name->ref()))
      flags->setOperand(index, MDNode::get(flag->getContext(), {flag->getOperand(0), flag->getOperand(1),
                                                                ConstantAsMetadata::get(number)}));
  }
}
}
