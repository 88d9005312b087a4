// Links many modules into one, without going through the code and the lists of the earlier modules for each new one.
//
// LLVM still looks at the comdat of each symbol of the destination, which takes 0.2 s in all for 4,000 small modules.

#include "shim.h"

#include "llvm/IR/Constants.h"
#include "llvm/Linker/Linker.h"

using namespace llvm;

namespace {

// Collects the modules' copies of `llvm.used` or `llvm.compiler.used`, and concatenates them once.
//
// For each module that has such a list, LLVM's linker copies all the elements so far into a new constant array. Every
// HIP file has a list, so that would take time quadratic in the number of files.
class UsedList {
public:
  UsedList(Module &module, StringRef name) : module(module), name(name) {}

  // Hides the module's list from the linker by taking its name away. The list stays in the module, so it follows a
  // symbol that a later module replaces.
  void setAside() {
    GlobalVariable *list = module.getNamedGlobal(name);
    if (list && list->hasAppendingLinkage() && list->hasInitializer()) {
      list->setName("");
      lists.push_back(list);
    }
  }

  // Replaces the lists that were set aside with one that has all their elements, where the first list was.
  void restore() {
    if (lists.empty())
      return;
    GlobalVariable *first = lists.front();
    Type *elementType = first->getValueType()->getArrayElementType();
    SmallVector<Constant *> elements;
    for (GlobalVariable *list : lists)
      for (unsigned index = 0; Constant *element = list->getInitializer()->getAggregateElement(index); index++)
        elements.push_back(ConstantExpr::getPointerBitCastOrAddrSpaceCast(element, elementType));

    ArrayType *type = ArrayType::get(elementType, elements.size());
    auto *joined =
        new GlobalVariable(module, type, first->isConstant(), first->getLinkage(), ConstantArray::get(type, elements),
                           name, first, first->getThreadLocalMode(), first->getAddressSpace());
    joined->copyAttributesFrom(first);
    for (GlobalVariable *list : lists)
      list->eraseFromParent();
  }

private:
  Module &module;
  StringRef name;
  SmallVector<GlobalVariable *> lists;
};

} // namespace

// One `Linker` serves all the modules, since a new one first walks the whole destination for its types and metadata.
struct OfflinkLinker {
  Linker linker;
  UsedList usedLists[2];
};

extern "C" {

// Returns a linker into `destination`, whose symbols and types nothing else may change until `OfflinkFinishLinking`.
OfflinkLinker *OfflinkBeginLinking(LLVMModuleRef destination) {
  Module &module = *unwrap(destination);
  return new OfflinkLinker{Linker(module), {{module, "llvm.used"}, {module, "llvm.compiler.used"}}};
}

// Links all of `source` into the destination, and destroys `source`. On failure, reports the reason to the context's
// diagnostic handler and returns false.
bool OfflinkLinkIn(OfflinkLinker *linker, LLVMModuleRef source) {
  for (UsedList &list : linker->usedLists)
    list.setAside();
  return !linker->linker.linkInModule(std::unique_ptr<Module>(unwrap(source)));
}

// Completes the destination, and destroys `linker`.
void OfflinkFinishLinking(OfflinkLinker *linker) {
  for (UsedList &list : linker->usedLists) {
    list.setAside();
    list.restore();
  }
  delete linker;
}
}
