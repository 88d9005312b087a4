// Hands the syntax tree of a mangled C++ name to Rust. `name_tree.rs` describes the nodes.

#include "mangling.h"
#include "shim.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/Demangle/ItaniumDemangle.h"

using namespace llvm::itanium_demangle;

enum class RawNameKind { Word, Nested, Local, Template, Function, Lambda, Pointer, Other };

extern "C" uint32_t OfflinkAddNameNode(void *nodes, RawNameKind kind, const Text *text, const uint32_t *children,
                                       size_t childCount);

namespace {

// The height of the highest tree that is accepted. Substitutions let a short name nest to any depth, and both this file
// and Rust walk the tree recursively.
constexpr unsigned maxHeight = 200;
// The most elements that the packs of one list may expand to. A pack may hold the pack before it twice.
constexpr size_t maxListLength = 1024;

struct Parser : AbstractManglingParser<Parser, NodeAllocator> {
  using AbstractManglingParser::AbstractManglingParser;
};

// Returns whether `node` is the value of a template parameter such as `std::enable_if_t<..., int> = 0`, which says
// nothing. The mangling has a parameter's declaration only if its type is dependent.
bool isEnableIfArgument(const Node *node) {
  if (node->getKind() != Node::KTemplateParamQualifiedArg)
    return false;
  bool result = false;
  static_cast<const TemplateParamQualifiedArg *>(node)->match([&](const Node *parameter, const Node *) {
    if (parameter->getKind() == Node::KNonTypeTemplateParamDecl)
      static_cast<const NonTypeTemplateParamDecl *>(parameter)->match([&](const Node *, const Node *type) {
        result = type->getKind() == Node::KNestedName &&
                 static_cast<const NestedName *>(type)->Qual->getBaseName() == "enable_if";
      });
  });
  return result;
}

class TreeWriter {
  using Children = llvm::SmallVector<uint32_t>;

  void *nodes;
  llvm::DenseMap<const Node *, uint32_t> indices;
  // The height of each node that has been written, by its index.
  std::vector<unsigned> heights;
  unsigned depth = 0;

  uint32_t add(RawNameKind kind, const Children &children, std::string_view text = {}) {
    unsigned height = 1;
    for (uint32_t child : children)
      height = std::max(height, heights[child] + 1);
    heights.push_back(height);
    isTooLarge |= height > maxHeight;

    Text raw(text);
    return OfflinkAddNameNode(nodes, kind, &raw, children.data(), children.size());
  }

  // Writes the elements of `list` and appends them to `children`, with the elements of a pack in place of the pack.
  void appendList(NodeArray list, Children &children) {
    for (const Node *element : list) {
      isTooLarge |= children.size() > maxListLength || depth > maxHeight;
      if (isTooLarge)
        return;
      ++depth;
      if (element->getKind() == Node::KTemplateArgumentPack)
        appendList(static_cast<const TemplateArgumentPack *>(element)->getElements(), children);
      else if (!isEnableIfArgument(element))
        children.push_back(write(element));
      --depth;
    }
  }

  uint32_t convert(const NestedName *node) { return add(RawNameKind::Nested, {write(node->Qual), write(node->Name)}); }

  uint32_t convert(const LocalName *node) {
    return add(RawNameKind::Local, {write(node->Encoding), write(node->Entity)});
  }

  uint32_t convert(const NameWithTemplateArgs *node) {
    Children children = {write(node->Name)};
    if (node->TemplateArgs->getKind() == Node::KTemplateArgs)
      appendList(static_cast<TemplateArgs *>(node->TemplateArgs)->getParams(), children);
    return add(RawNameKind::Template, children);
  }

  uint32_t convert(const FunctionEncoding *node) {
    Children children = {write(node->getName())};
    appendList(node->getParams(), children);
    return add(RawNameKind::Function, children);
  }

  uint32_t convert(const ClosureTypeName *node) {
    uint32_t index = 0;
    node->match([&](NodeArray, const Node *, NodeArray parameters, const Node *, std::string_view count) {
      Children children;
      appendList(parameters, children);
      index = add(RawNameKind::Lambda, children, count);
    });
    return index;
  }

  uint32_t convert(const PointerType *node) { return add(RawNameKind::Pointer, {write(node->getPointee())}); }

  uint32_t convert(const CtorDtorName *node) {
    std::string name;
    node->match([&](const Node *type, bool isDestructor, int) {
      name = (isDestructor ? "~" : "") + std::string(type->getBaseName());
    });
    return add(RawNameKind::Word, {}, name);
  }

  // The mangling has an enumerator's value and not its name. The enum's name would only make the value harder to find.
  uint32_t convert(const EnumLiteral *node) {
    std::string value;
    node->match([&](const Node *, std::string_view digits) { value = digits; });
    if (!value.empty() && value.front() == 'n')
      value.front() = '-';
    return add(RawNameKind::Word, {}, value);
  }

  // These only annotate their child.
  uint32_t convert(const AbiTagAttr *node) { return write(node->Base); }
  uint32_t convert(const TemplateParamQualifiedArg *node) {
    return write(const_cast<TemplateParamQualifiedArg *>(node)->getArg());
  }

  // Such a reference may lead back to the node that holds it.
  uint32_t convert(const ForwardTemplateReference *) { return add(RawNameKind::Word, {}, "auto"); }

  void appendField(const Node *field, Children &children) {
    if (field)
      children.push_back(write(field));
  }
  void appendField(Node *field, Children &children) { appendField(static_cast<const Node *>(field), children); }
  void appendField(NodeArray field, Children &children) { appendList(field, children); }
  template <class Field> void appendField(const Field &, Children &) {}

  // Any other node is written with the nodes among its fields, or as the text that LLVM prints if it has none.
  template <class NodeType> uint32_t convert(const NodeType *node) {
    Children children;
    node->match([&](auto... fields) { (appendField(fields, children), ...); });
    if (!children.empty() || isTooLarge)
      return add(RawNameKind::Other, children);

    OutputBuffer text;
    static_cast<const Node *>(node)->print(text);
    uint32_t index = add(RawNameKind::Word, {}, std::string_view(text));
    std::free(text.getBuffer());
    return index;
  }

public:
  bool isTooLarge = false;

  explicit TreeWriter(void *nodes) : nodes(nodes) {}

  // Writes `node` after its children, unless it has been written before. Returns its index.
  uint32_t write(const Node *node) {
    if (auto known = indices.find(node); known != indices.end())
      return known->second;
    isTooLarge |= depth > maxHeight;
    if (isTooLarge)
      return add(RawNameKind::Other, {});

    uint32_t index = 0;
    ++depth;
    node->visit([&](const auto *derived) { index = convert(derived); });
    --depth;
    indices[node] = index;
    return index;
  }
};

} // namespace

// Appends the nodes of `mangled` to `nodes`, the root last. Returns whether the name is valid and not too large.
extern "C" bool OfflinkParseName(const Text *mangled, void *nodes) {
  llvm::StringRef name = mangled->ref();
  if (name.size() > maxMangledLength || !name.starts_with("_Z"))
    return false;
  Parser parser(name.begin(), name.end());
  const Node *root = parser.parse();
  if (!root)
    return false;

  TreeWriter writer(nodes);
  writer.write(root);
  return !writer.isTooLarge;
}
