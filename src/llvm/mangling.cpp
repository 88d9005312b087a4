// Questions about names in the Itanium C++ ABI's mangling, which LLVM's own parser answers.

#include "mangling.h"
#include "shim.h"

#include "llvm/Demangle/ItaniumDemangle.h"
#include "llvm/Support/Allocator.h"

namespace {

using llvm::itanium_demangle::Node;

// The parser is recursive, so a longer name from a damaged input could overflow the stack.
constexpr size_t LongestName = 16 << 10;

class NodeAllocator {
  llvm::BumpPtrAllocator memory;

public:
  void reset() { memory.Reset(); }

  template <class T, class... Arguments> T *makeNode(Arguments &&...arguments) {
    return new (memory.Allocate<T>()) T(std::forward<Arguments>(arguments)...);
  }

  void *allocateNodeArray(size_t count) { return memory.Allocate<Node *>(count); }
};

// The base class calls these methods in place of its own, so they see each production as it is parsed.
class Parser : public llvm::itanium_demangle::AbstractManglingParser<Parser, NodeAllocator> {
  // Set for the name of the symbol itself. Types have no state, and a symbol in a template argument has its own.
  NameState *outermost = nullptr;
  const char *const start = First;

public:
  // Where the last <unqualified-name> of the symbol's own name ends, and where the last of all ends.
  const char *endOfOwnName = nullptr, *endOfLastName = nullptr;
  bool hasLocalOrUnnamed = false;

  explicit Parser(llvm::StringRef mangled) : AbstractManglingParser(mangled.begin(), mangled.end()) {}

  bool parseSymbol() { return numLeft() <= LongestName && look(0) == '_' && look(1) == 'Z' && parse(); }

  Node *parseName(NameState *state = nullptr) {
    if (First == start + strlen("_Z"))
      outermost = state;
    return AbstractManglingParser::parseName(state);
  }

  Node *parseUnqualifiedName(NameState *state, Node *scope, llvm::itanium_demangle::ModuleName *module) {
    Node *name = AbstractManglingParser::parseUnqualifiedName(state, scope, module);
    endOfLastName = First;
    if (state && state == outermost)
      endOfOwnName = First;
    return name;
  }

  Node *parseLocalName(NameState *state) {
    hasLocalOrUnnamed = true;
    return AbstractManglingParser::parseLocalName(state);
  }

  Node *parseUnnamedTypeName(NameState *state) {
    hasLocalOrUnnamed = true;
    return AbstractManglingParser::parseUnnamedTypeName(state);
  }
};

} // namespace

bool hasOnlyGlobalNames(llvm::StringRef mangled) {
  Parser parser(mangled);
  return parser.parseSymbol() && !parser.hasLocalOrUnnamed;
}

// The offset in `mangled` at which an <abi-tag> may be inserted, or 0 if there is none.
extern "C" size_t OfflinkOffsetForAbiTag(const Text *mangled) {
  Parser parser(mangled->ref());
  if (!parser.parseSymbol())
    return 0;
  // A special name, such as a virtual table's, has no name of its own. The tag then goes to what it is for.
  const char *end = parser.endOfOwnName ? parser.endOfOwnName : parser.endOfLastName;
  return end ? end - mangled->data : 0;
}
