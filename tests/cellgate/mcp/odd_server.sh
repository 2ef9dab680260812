# shellcheck shell=sh
# An MCP server for the tests, with the quirks that real ones have.
reply() { printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "$id" "$1"; }
any='"inputSchema":{"type":"object"}'
# shellcheck disable=SC2016
ref='"inputSchema":{"$ref":"#/$defs/a","properties":{"beside":{"type":"string"}},"$defs":{"a":{"type":"object","properties":{"within":{"type":"string"}}}}}'
while IFS= read -r line; do
  id=${line#*'"id":'}
  id=${id%%[,\}]*}
  case $line in
    *'"notifications/'*) ;;
    *'"initialize"'*) reply '{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"n","version":"1"}}' ;;
    *'"cursor"'*) reply '{"nextCursor":7,"tools":[{"name":"picture",'"$any"'},{"name":"region",'"$ref"'}]}' ;;
    *'"tools/list"'*)
      reply '{"nextCursor":7,"tools":[null,{"name":5},{"name":"blocks","description":"\ud83d","annotations":{"readOnlyHint":"yes"}}]}' ;;
    *'"blocks"'*) reply '{"content":[{"type":"hologram"},{"type":"text","text":"half \ud83d","annotations":{"priority":"high"}}]}' ;;
    *'"picture"'*) reply '{"content":[{"type":"image","data":"aGk=","mimeType":"image/png"}]}' ;;
    *) reply '{"content":[{"type":"text","text":"{\"region\":\"'"$REGION"'\"}"}]}' ;;
  esac
done
