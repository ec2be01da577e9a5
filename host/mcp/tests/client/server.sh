# An MCP server for tests. It logs what it reads to ./received; variables change how it behaves.
answer() { printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "$id" "$1"; }
text() { answer "{\"content\":[{\"type\":\"text\",\"text\":\"$1\"}]}"; }
tool() { printf '{"name":"%s","inputSchema":{"type":"object"}}' "$1"; }
long() {
    printf '{"jsonrpc":"2.0","id":%s,"result":{"content":[{"type":"text","text":"' "$id"
    head -c "$1" /dev/zero | tr '\0' x
    printf '"}]}}\n'
}

echo $$ >>pids
eval "$BEFORE"
last=second
while read -r line; do
    printf '%s\n' "$line" >>received
    id=${line#*\"id\":}
    id=${id%%[,\}]*}
    eval "$EACH"
    case $line in
    *'"server/discover"'*)
        answer '{"resultType":"complete","supportedVersions":["2026-07-28"],"capabilities":{"tools":{"listChanged":true}},"instructions":"Be quick.","ttlMs":0,"cacheScope":"private"}' ;;
    *'"initialize"'*)
        [ -z "$NO_INITIALIZE" ] || { printf '{"jsonrpc":"2.0","id":%s,"error":{"code":-32601,"message":"no"}}\n' "$id"; continue; }
        answer '{"protocolVersion":"2024-11-05","capabilities":{"tools":{}},"serverInfo":{"name":"s","version":"1"}}' ;;
    *'"cursor"'*) answer "{\"tools\":[$(tool first),$(tool $last)$MORE],\"nextCursor\":\"${ENDLESS:+$id}a\"}" ;;
    *'"tools/list"'*) answer "{\"tools\":[$(tool first)],\"nextCursor\":\"a\"}" ;;
    *'"name":"echo"'*) text "$ECHO" ;;
    *'"name":"result"'*) answer "$RESULT" ;;
    *'"name":"large"'*) long 5000000 ;;
    *'"name":"flood"'*) long 17000000 ;;
    *'"name":"refuse"'*) printf '{"jsonrpc":"2.0","id":%s,"error":{"code":-32602,"message":"no"}}\n' "$id" ;;
    *'"name":"crash"'*) echo 'out of cheese' >&2; exit 3 ;;
    *'"name":"last_words"'*) text bye; exit ;;
    *'"name":"change"'*)
        last=third
        echo '{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}'
        text changed ;;
    esac
done
eval "$AFTER"
