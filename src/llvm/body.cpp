// What a kernel report asks about a function's body: how often each instruction runs, and which lambdas and functors
// were inlined into it. `body.rs` describes the results.

#include "shim.h"

#include "llvm/ADT/DepthFirstIterator.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/CFG.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Intrinsics.h"

using namespace llvm;

// `body.rs` declares the same layout.
struct RawCallOperator {
  // The index of the call operator that calls this one, or -1.
  int32_t parent;
  uint32_t instructions;
  bool writesMemory;
  // Whether `className` is known, which takes full debug information. It is empty for a lambda.
  bool hasClass;
  Text className, file, directory;
  unsigned line;
};

extern "C" void OfflinkAddCallOperator(void *operators, const RawCallOperator *callOperator);

namespace {

// The most instructions of its callees in which a function's call operators are looked for. Without a limit, each
// kernel of a program could visit all of a large library.
constexpr unsigned maxCalleeInstructions = 20'000;

// Returns whether `block` ends in a trap, or in a call to a function that does not return, as a failed `assert` does.
bool fails(const BasicBlock &block) {
  if (!isa<UnreachableInst>(block.getTerminator()))
    return false;
  auto *call = dyn_cast_or_null<CallBase>(block.getTerminator()->getPrevNode());
  if (!call)
    return true;
  // A thread may also end in good order, by `exit` or `s_endpgm`.
  if (auto *assembly = dyn_cast<InlineAsm>(call->getCalledOperand()))
    return StringRef(assembly->getAsmString()).contains("trap");
  return call->getIntrinsicID() == Intrinsic::trap || call->getIntrinsicID() == Intrinsic::not_intrinsic;
}

bool succeeds(const BasicBlock &block) { return succ_empty(&block) && !fails(block); }

// Returns the blocks of `function` from which a block can be reached for which `isExit` holds.
df_iterator_default_set<BasicBlock *> blocksThatReach(Function &function, bool (*isExit)(const BasicBlock &)) {
  df_iterator_default_set<BasicBlock *> reaching;
  for (BasicBlock &block : function)
    if (isExit(block))
      for (BasicBlock *predecessor : inverse_depth_first_ext(&block, reaching))
        (void)predecessor;
  return reaching;
}

class CallOperatorFinder {
  // The index in `found` of each call operator, by the index of its parent and its own definition.
  DenseMap<std::pair<int32_t, const DISubprogram *>, int32_t> indices;
  SmallPtrSet<const Function *, 8> visited;
  unsigned calleeInstructions = 0;

  // Returns the index of the innermost call operator whose code is at `location`, or `caller` if there is none.
  int32_t innermostAt(const DILocation *location, int32_t caller) {
    SmallVector<const DISubprogram *> chain;
    for (; location; location = location->getInlinedAt())
      chain.push_back(location->getScope()->getSubprogram());

    int32_t parent = caller;
    for (const DISubprogram *subprogram : reverse(chain)) {
      if (!subprogram || !subprogram->getName().starts_with("operator()"))
        continue;
      auto [entry, isNew] = indices.try_emplace({parent, subprogram}, found.size());
      if (isNew) {
        auto *type = dyn_cast_or_null<DICompositeType>(subprogram->getScope());
        found.push_back({parent, 0, false, type != nullptr, type ? type->getName() : "", subprogram->getFilename(),
                         subprogram->getDirectory(), subprogram->getLine()});
      }
      parent = entry->second;
    }
    return parent;
  }

public:
  std::vector<RawCallOperator> found;

  // Finds the call operators in `kernel`, and then in its callees, breadth first.
  void search(const Function &kernel) {
    struct Visit {
      const Function *function;
      int32_t caller;
    };
    std::vector<Visit> queue = {{&kernel, -1}};
    for (size_t next = 0; next < queue.size() && calleeInstructions < maxCalleeInstructions; ++next) {
      auto [function, caller] = queue[next];
      for (const BasicBlock &block : *function) {
        for (const Instruction &instruction : block) {
          calleeInstructions += function != &kernel;
          int32_t innermost = innermostAt(instruction.getDebugLoc().get(), caller);
          for (int32_t index = innermost; index >= 0; index = found[index].parent) {
            ++found[index].instructions;
            found[index].writesMemory |= instruction.mayWriteToMemory() && !instruction.isLifetimeStartOrEnd();
          }

          auto *call = dyn_cast<CallBase>(&instruction);
          const Function *callee = call ? call->getCalledFunction() : nullptr;
          if (callee && callee != &kernel && visited.insert(callee).second)
            queue.push_back({callee, innermost});
        }
      }
    }
  }
};

} // namespace

// Appends one byte for each instruction of a function definition: 0 if the instruction can only lead to a trap, and
// otherwise 1 more than the number of loops that it is in.
extern "C" void OfflinkLoopDepths(LLVMValueRef handle, void *out) {
  Function &function = *unwrap<Function>(handle);
  DominatorTree dominators(function);
  LoopInfo loops(dominators);
  auto returning = blocksThatReach(function, succeeds);
  auto trapping = blocksThatReach(function, fails);

  for (BasicBlock &block : function) {
    bool onlyTraps = trapping.count(&block) && !returning.count(&block);
    std::string bytes(block.size(), onlyTraps ? 0 : std::min(loops.getLoopDepth(&block) + 1, 127u));
    append(out, bytes);
  }
}

// Appends the call operators that a function definition runs to `operators`, each after the one that calls it.
extern "C" void OfflinkFindCallOperators(LLVMValueRef handle, void *operators) {
  const Function &function = *unwrap<Function>(handle);
  bool isCalled = any_of(function.uses(), [](const Use &use) {
    auto *call = dyn_cast<CallBase>(use.getUser());
    return call && call->isCallee(&use);
  });
  if (isCalled || !function.getSubprogram())
    return;

  CallOperatorFinder finder;
  finder.search(function);
  for (const RawCallOperator &callOperator : finder.found)
    OfflinkAddCallOperator(operators, &callOperator);
}
