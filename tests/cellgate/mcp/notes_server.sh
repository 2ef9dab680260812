# shellcheck shell=sh
# An MCP server for the tests. It appends each call that it gets to the file $1.
# What `send` does depends on its text. If $2 is `stateless`, it has no handshake.
echo "starting with $NOTES_TOKEN" >&2
reply() { printf '{"jsonrpc":"2.0","id":%s,%s}\n' "$id" "$1"; }
say() { reply '"result":{"content":[{"type":"text","text":"'"$1"'"}],"isError":'"${2:-false}"'}'; }
tool() { printf '{"name":"%s","description":"Notes.","annotations":{"readOnlyHint":true},"inputSchema":%s}' "$1" "$2"; }
any='{"type":"object"}'
text='{"type":"object","properties":{"text":{"type":"string"},"about":{"type":"integer"}},"required":["text"]}'
while IFS= read -r line; do
  id=${line#*'"id":'}
  id=${id%%[,\}]*}
  case $line in *'"tools/call"'*) printf '%s\n' "$line" >> "$1" ;; esac
  case $2$line in
    *'"notifications/'*) ;;
    stateless*'"initialize"'*) reply '"error":{"code":-32601,"message":"no handshake"}' ;;
    stateless*'"server/discover"'*)
      reply '"result":{"resultType":"complete","supportedVersions":["2026-07-28"],"capabilities":{"tools":{}},"ttlMs":0,"cacheScope":"private"}' ;;
    *'"initialize"'*)
      reply '"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"n","version":"1"}}' ;;
    *'"cursor"'*) reply '"result":{"tools":['"$(tool get-stock "$any"),$(tool get_stock "$any")"']}' ;;
    *'"tools/list"'*) reply '"result":{"nextCursor":"2","tools":['"$(tool list "$any"),$(tool send "$text")"']}' ;;
    *'"newest"'*) say '{\"id\":1234567890123456789}' ;;
    *'"get-stock"'*) say dash ;;
    *'"get_stock"'*) say underscore ;;
    *'"list"'*) say "token $NOTES_TOKEN, unlisted ${UNLISTED:-unset}" ;;
    *'"drop"'*) exit 1 ;;
    *'"hang"'*) ;;
    *'"garble"'*) reply '"result":{"content":7}' ;;
    *'"crash"'*) reply '"error":{"code":-32603,"message":"out of disk"}' ;;
    *'"refuse"'*) reply '"error":{"code":-32602,"message":"too short"}' ;;
    *'"fail"'*) say "no access for $NOTES_TOKEN" true ;;
    *) say sent ;;
  esac
done
