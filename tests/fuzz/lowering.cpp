// Any request is refused with an Error, or lowers to a function that passes the verifier. The
// input's bytes pick the branches of a grammar of ESTree, which now and then breaks its own rules.
#include <fmt/core.h>
#include <fuzzer/FuzzedDataProvider.h>

#include <array>
#include <cstdlib>
#include <map>

#include "ir/verifier.hpp"
#include "javascript/lower.hpp"

namespace {

/// Each alternative is JSON with `'` for `"`, in which `<X` stands for the rule X. The first of a
/// rule is what the end of the input gives.
const std::map<char, std::vector<std::string_view>> grammar{
    {'n', {"v", "w", "a", "m", "p", "n", "o", "f", "g", "arguments", "undefined", "Infinity"}},
    {'k', {"length", "x", "r", "a", "fill", "push", "map", "slice", "concat", "reduce", "forEach"}},
    {'b', {"+", "-", "*", "/", "%", "**", "&", "<<", ">>>"}},
    {'d', {"0", "1", "2", "0.5", "5", "40", "100", "true", "null", "'x'", "1e300"}},
    {'I', {"{'type':'Identifier','name':'<n'}"}},
    {'K', {"{'type':'Identifier','name':'<k'}"}},
    {'L', {"", "<E", "<E,<E", "<E,<E,<E", "{'type':'SpreadElement','argument':<E}", "null"}},
    {'P',
     {"<I", "<M", "{'type':'ArrayPattern','elements':[<P,<P]}",
      "{'type':'ObjectPattern','properties':[{'type':'Property','key':<K,'value':<P}]}",
      "{'type':'AssignmentPattern','left':<P,'right':<E}", "{'type':'RestElement','argument':<P}",
      "<E"}},
    {'M',
     {"{'type':'MemberExpression','computed':true,'object':<E,'property':<E}",
      "{'type':'MemberExpression','object':<E,'property':<K}"}},
    {'E',
     {"<I",
      "{'type':'Literal','value':<d}",
      "<M",
      "{'type':'ArrayExpression','elements':[<L]}",
      "{'type':'ObjectExpression','properties':[{'type':'Property','key':<K,'value':<E}]}",
      "{'type':'BinaryExpression','operator':'<b','left':<E,'right':<E}",
      "{'type':'BinaryExpression','operator':'<c','left':<E,'right':<E}",
      "{'type':'LogicalExpression','operator':'<l','left':<E,'right':<E}",
      "{'type':'UnaryExpression','operator':'<u','argument':<E}",
      "{'type':'UpdateExpression','operator':'++','argument':<P}",
      "{'type':'AssignmentExpression','operator':'=','left':<P,'right':<E}",
      "{'type':'AssignmentExpression','operator':'<b=','left':<P,'right':<E}",
      "{'type':'AssignmentExpression','operator':'<l=','left':<P,'right':<E}",
      "{'type':'ConditionalExpression','test':<E,'consequent':<E,'alternate':<E}",
      "{'type':'CallExpression','callee':<E,'arguments':[<L]}",
      "{'type':'CallExpression','callee':<B,'arguments':[<L]}",
      "{'type':'NewExpression','callee':{'type':'Identifier','name':'<t'},'arguments':[<L]}",
      "{'type':'FunctionExpression','params':[<P],'body':<S}",
      "{'type':'ArrowFunctionExpression','params':[<P,<P],'body':<E}",
      "<S"}},
    {'c', {">", "===", "!=", "in", ""}},
    {'l', {"&&", "||", "??"}},
    {'u', {"-", "!", "~", "typeof", "void"}},
    {'t', {"Array", "Uint8ClampedArray", "Float32Array"}},
    {'v', {"var", "let", "const"}},
    {'J', {"null", "<I"}},
    {'V', {"{'type':'VariableDeclaration','kind':'<v','declarations':[<D]}"}},
    {'D', {"{'type':'VariableDeclarator','id':<P,'init':<E}", "<E"}},
    {'C', {"{'type':'SwitchCase','test':<E,'consequent':[<S]}", "{'type':'SwitchCase'}", "<S"}},
    {'S',
     {"{'type':'EmptyStatement'}", "{'type':'ExpressionStatement','expression':<E}", "<V",
      "{'type':'BlockStatement','body':[<S,<S,<S]}", "{'type':'ReturnStatement','argument':<E}",
      "{'type':'IfStatement','test':<E,'consequent':<S,'alternate':<S}",
      "{'type':'ForStatement','init':<S,'test':<E,'update':<E,'body':<S}",
      "{'type':'DoWhileStatement','body':<S,'test':<E}",
      "{'type':'ForOfStatement','left':<V,'right':<E,'body':<S}",
      "{'type':'SwitchStatement','discriminant':<E,'cases':[<C,<C,<C]}",
      "{'type':'LabeledStatement','label':<I,'body':<S}", "{'type':'BreakStatement','label':<J}",
      "{'type':'ContinueStatement','label':<J}",
      "{'type':'FunctionDeclaration','id':<I,'params':[<P],'body':<S}", "<E"}},
    {'F', {"{'type':'FunctionExpression','params':[<P,<P],'body':<S}"}},
    {'R',
     {"{'maps':[{'name':'g','ast':<F}],'functions':[{'name':'f','argumentTypes':['Array(2)'],"
      "'ast':<F}],'libraries':[{'statements':[<S]}],'kernel':{'ast':{'type':'FunctionExpression',"
      "'params':[<Q],'body':{'type':'BlockStatement','body':[<S,<S,<S,<S]}}}}"}},
    {'s',
     {"'boundary':'zero'", "'boundary':'error'", "'boundary':'mirror'", "'graphical':true",
      "'precision':'double'", "'loopMaxIterations':3", "'outputType':'u8clamped'"}},
    {'A',
     {"{<s,'arguments':[{'kind':'whole'},{'kind':'fraction'},{'kind':'array','type':'i32','rank':1}"
      ","
      "{'kind':'array','type':'f32','rank':2,'flat':true},"
      "{'kind':'array','type':'u8','rank':3,'width':4,'pixels':true},{'kind':'boolean'},"
      "{'kind':'object','fields':[{'name':'x','kind':'whole'}]}]}"}},
};

std::string identifier(std::string_view name) {
  return fmt::format("{{'type':'Identifier','name':'{}'}}", name);
}

std::string expand(std::string_view text, FuzzedDataProvider& input, int depth = 0) {
  static constexpr std::array<std::array<const char*, 2>, 8> builtins{{{"Math", "floor"},
                                                                       {"Math", "random"},
                                                                       {"Math", "hypot"},
                                                                       {"Array", "from"},
                                                                       {"Int32Array", "of"},
                                                                       {"Atomics", "add"},
                                                                       {"_this", "color"},
                                                                       {"Number", "isInteger"}}};
  const auto pick = [&](const auto& choices) {
    return choices[depth > 40 ? 0
                              : input.ConsumeIntegralInRange<std::size_t>(0, choices.size() - 1)];
  };
  std::string expanded;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char rule = text[i] == '<' && i + 1 < text.size() ? text[i + 1] : ' ';
    if (grammar.contains(rule)) {
      expanded += expand(pick(grammar.at(rule)), input, depth + 1);
    } else if (rule == 'B') {
      const auto [object, member] = pick(builtins);
      expanded += expand(fmt::format("{{'type':'MemberExpression','object':{},'property':{}}}",
                                     identifier(object), identifier(member)),
                         input);
    } else if (rule == 'Q') {
      for (const char* name : {"v", "w", "a", "m", "p", "n"})
        expanded += expand(identifier(name) + ",", input);
      expanded += expand(identifier("o"), input);
    } else {
      expanded += text[i] == '\'' ? '"' : text[i];
      continue;
    }
    ++i;
  }
  return expanded;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  FuzzedDataProvider input(data, size);
  const std::string variant = expand("<A", input);
  const std::string program = expand("<R", input);
  if (std::getenv("CELLWISE_FUZZ_PRINT")) fmt::print(stderr, "{}\n{}\n", variant, program);
  try {
    cellwise::ir::verify(cellwise::javascript::lower({program, variant}).function);
  } catch (const cellwise::Error& error) {
    if (error.code() == cellwise::ErrorCode::internal) throw;
  }
  return 0;
}
