//! One odd thing from another server spoils only itself.

use serde_json::json;

use super::READ;
use super::client::Client;
use super::other_servers::{configure, receipt_of, send};
use super::other_servers_http::answering_with;
use crate::harness::{Workspace, expect, has};

fn odd() -> Workspace {
    let workspace = Workspace::new();
    let command = json!(["sh", workspace.file_outside("odd.sh", include_str!("odd_server.sh"))]);
    let more = "plain_env.REGION = 'eu-west-1'\nread_only = ['blocks', 'picture', 'region']";
    configure(&workspace, &format!("command = {command}\n{more}"));
    workspace
}

#[test]
fn odd_tools_cursors_and_blocks_leave_the_rest_usable() {
    let workspace = odd();
    let described = workspace.call("describe_tools", json!({"names": ["notes"]}))["output"].take();
    let tools = ["notes.blocks", "notes.picture", "notes.region"].map(|name| json!({"name": name}));
    expect(&described, json!({"tools": tools, "declarations": has("beside")}));
    expect(&described, json!({"declarations": has("within")}));
    let content = json!([{"text": has("hologram")}, {"text": "half \u{fffd}"}]);
    expect(&workspace.value("return tools.notes.blocks({})"), json!({"success": true, "output": {"content": content}}));
}

#[test]
fn half_an_emoji_over_http_leaves_a_mutation_known() {
    for response in [
        "HTTP/1.0 200 OK\r\nContent-Type: application/json\r\n\r\n\
         {\"jsonrpc\":\"2.0\",\"id\":$ID,\"result\":{\"content\":[{\"type\":\"text\",\"text\":\"\\ud83d\"},7]}}",
        "HTTP/1.0 200 OK\r\nContent-Type: text/event-stream\r\n\r\n\
         data: {\"jsonrpc\":\"2.0\",\"id\":$ID,\"result\":{\"content\":[{\"type\":\"text\",\"text\":\"\\ud83d\"},7]}}\n\n",
    ] {
        let (workspace, (url, _)) = (Workspace::new(), answering_with(response));
        configure(&workspace, &format!("url = '{url}'"));
        expect(&workspace.run(&send("a"), &[]), receipt_of(json!({"outcome": "known_result", "success": true})));
    }
}

#[test]
fn a_plain_variable_is_handed_on_and_not_redacted() {
    assert_eq!(odd().value("return (await tools.notes.region({})).output.data"), json!({"region": "eu-west-1"}));
}

#[test]
fn an_image_reaches_the_client_as_a_block_and_replays() {
    let workspace = odd();
    let mut client = Client::start(&workspace, &[]);
    let id = client.begin_call(READ, json!({"source": "image((await tools.notes.picture({})).output.content[0])"}));
    let content = json!([{"type": "text"}, {"type": "image", "data": "aGk=", "mimeType": "image/png"}]);
    expect(&client.response(id)["result"], json!({"content": content, "isError": false}));
    expect(&workspace.cli(&["replay", "last"]), json!({"exit": 0}));
    expect(&client.call(READ, json!({"source": "image({type: 'text'})"})), json!({"error": has("image")}));
}
