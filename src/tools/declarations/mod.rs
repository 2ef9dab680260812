//! TypeScript declarations, made from the tools' schemas, for models and for editors. No I/O.

mod types;

use std::collections::BTreeMap;
use std::sync::Arc;

use schemars::generate::SchemaSettings;

use self::types::{Side, Types, comment, indent, property_name};
use crate::cell::Class;
use crate::tools::{Callable, Place};

/// What a cell has besides `tools`.
pub const GLOBALS: &str = include_str!("globals.d.ts");

const REPLY: &str = "\
/** A call that never started, or whose outcome is unknown, has `success: false` and says which in `output.execution_state`. */
type Reply<T> = { success: boolean; output: T; error?: string };
";

/// A whole `.d.ts` file.
pub fn file(tools: &[Arc<dyn Callable>]) -> String {
    let namespace = indent(of(tools).trim_end());
    format!(
        "// What a cell can use. Written by `cellgate types`.\n\n\
         declare const tools: Cellgate.Tools;\n\n{GLOBALS}\ndeclare namespace Cellgate {{\n{namespace}\n}}\n"
    )
}

/// The signatures of `tools`, followed by the types that they name.
pub fn of(tools: &[Arc<dyn Callable>]) -> String {
    let (mut types, mut in_cell, mut direct) = (Types::default(), Vec::new(), Vec::new());
    let mut servers = BTreeMap::<_, Vec<_>>::new();
    for tool in tools {
        let spec = tool.spec();
        let (members, name) = match spec.name.split_once('.') {
            Some((server, name)) => (servers.entry(server).or_default(), name),
            None if spec.place == Place::Direct => (&mut direct, &*spec.name),
            None => (&mut in_cell, &*spec.name),
        };
        members.push(method(&mut types, name, &**tool));
    }
    let block = |members: &[String]| format!("{{\n{}\n}}", indent(&members.join("\n")));
    in_cell.extend(servers.iter().map(|(server, members)| format!("{}: {};", property_name(server), block(members))));
    let interfaces = [
        ("/** On `tools`, inside a cell. */\ninterface Tools", in_cell),
        ("/** Called directly, never inside a cell. Each also takes `session_id`. */\ninterface DirectTools", direct),
    ];
    let interfaces = interfaces.iter().filter(|(_, members)| !members.is_empty());
    let interfaces: String = interfaces.map(|(head, members)| format!("{head} {}\n\n", block(members))).collect();
    format!("{interfaces}{REPLY}{}", types.aliases())
}

fn method(types: &mut Types, name: &str, tool: &dyn Callable) -> String {
    let spec = tool.spec();
    let arguments = tool.arguments_schema(&mut SchemaSettings::default().for_deserialize().into_generator());
    let reply = tool.reply_schema(&mut SchemaSettings::default().for_serialize().into_generator());
    let (arguments, reply) = (arguments.as_value(), reply.as_value());
    let optional = if arguments["required"].as_array().is_none_or(Vec::is_empty) { "?" } else { "" };
    let parameter = types.render(&spec.name, Side::Arguments, arguments, arguments);
    let output = types.render(&spec.name, Side::Reply, reply, &reply["properties"]["output"]);
    let policy = match spec.class {
        _ if spec.place == Place::Direct => "",
        _ if spec.place == Place::Draft => "\nIn a draft, or called directly with `draft`.",
        _ if spec.mutates_if.is_some() => "\nTo the policy it is a validator, or with `apply` a mutation.",
        Class::Read | Class::Control | Class::Landing => "",
        Class::Validator => "\nA validator: check mode, a draft, or edit mode after a successful edit.",
        Class::Mutation => "\nA mutation: one attempt a cell in edit mode, and any number in a draft.",
        Class::OutsideMutation => "\nA mutation outside the project: edit mode, one attempt a cell, and no undo.",
    };
    let documentation = comment(&format!("{}{policy}", spec.description));
    format!("{documentation}{}(args{optional}: {parameter}): Promise<Reply<{output}>>;", property_name(name))
}
