// Takes functions from a bitcode library and fits them to their caller, as clang's `-mlink-builtin-bitcode` does.

#include "shim.h"

#include "llvm/Linker/Linker.h"

using namespace llvm;

namespace {

// Returns whether a library's function gets `attribute` from its caller. These choose the instructions and the
// floating-point mode, and LLVM inlines a function only if they agree, or else weakens those of the caller.
bool isInherited(Attribute attribute) {
  StringRef name = attribute.isStringAttribute() ? attribute.getKindAsString()
                                                 : Attribute::getNameFromAttrKind(attribute.getKindAsEnum());
  return name == "target-cpu" || name == "target-features" || name.starts_with("denormal") ||
         name.ends_with("-fp-math");
}

} // namespace

extern "C" {

// Appends to `out` a text that is equal for the functions whose callees inherit the same attributes.
void OfflinkDescribeInheritedAttributes(LLVMValueRef function, void *out) {
  for (Attribute attribute : unwrap<Function>(function)->getAttributes().getFnAttrs())
    if (isInherited(attribute))
      append(out, attribute.getAsString() + " ");
}

bool OfflinkFlushesDenormals(LLVMValueRef function) {
  return unwrap<Function>(function)->getDenormalMode(APFloat::IEEEsingle()).outputsAreZero();
}

// Gives each function that `module` defines the inherited attributes of `caller`, in place of its own.
void OfflinkInheritAttributes(LLVMModuleRef module, LLVMValueRef caller) {
  for (Function &function : *unwrap(module)) {
    if (function.isDeclaration())
      continue;
    AttrBuilder attributes(function.getContext());
    for (Attribute attribute : function.getAttributes().getFnAttrs())
      if (!isInherited(attribute))
        attributes.addAttribute(attribute);
    for (Attribute attribute : unwrap<Function>(caller)->getAttributes().getFnAttrs())
      if (isInherited(attribute))
        attributes.addAttribute(attribute);
    function.setAttributes(function.getAttributes().removeFnAttributes(function.getContext()));
    function.addFnAttrs(attributes);
  }
}

// Declares in `module` the function `name` of `source`. Returns whether `module` then has that global function.
bool OfflinkDeclareLike(LLVMModuleRef module, LLVMModuleRef source, const Text *name) {
  Function *model = unwrap(source)->getFunction(name->ref());
  if (!model)
    return false;
  auto *function =
      dyn_cast<Function>(unwrap(module)->getOrInsertFunction(name->ref(), model->getFunctionType()).getCallee());
  return function && !function->hasLocalLinkage() && function->getFunctionType() == model->getFunctionType();
}

// Links into `module` the definitions of `library` that it declares, with all that those use. Destroys `library`. The
// result has no named metadata, which describes the library's own build.
bool OfflinkLinkNeeded(LLVMModuleRef module, LLVMModuleRef library) {
  Module &destination = *unwrap(module);
  if (Linker::linkModules(destination, std::unique_ptr<Module>(unwrap(library)), Linker::LinkOnlyNeeded))
    return false;
  for (NamedMDNode &node : make_early_inc_range(destination.named_metadata()))
    destination.eraseNamedMetadata(&node);
  return true;
}
}
