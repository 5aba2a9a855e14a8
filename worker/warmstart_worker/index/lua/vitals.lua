-- Reads the state of many namespaces, each as it is at one moment.
--
-- KEYS  1 stale namespaces, 2 why a worker halted; then for each namespace: events, control, dead letters, totals,
--       view, state, meters
-- ARGV  1 consumer group, 2 the view's field that holds its summary, 3 as JSON, the meters wanted, or null for all;
--       then the name of each namespace
--
-- Returns for each the JSON of a `Vitals`, or an error if it is damaged.
local wanted, found = cjson.decode(ARGV[3]), {}

local function by_name(list)
  local fields = {}
  for index = 1, #list, 2 do fields[list[index]] = list[index + 1] end
  return fields
end

local function add_backlog(row, stream)
  local length = redis.call('XLEN', stream)
  if length == 0 then return end
  local group = { ['last-delivered-id'] = '0-0', pending = 0, lag = length }
  for _, list in ipairs(redis.call('XINFO', 'GROUPS', stream)) do
    local fields = by_name(list)
    if fields.name == ARGV[1] then group = fields end
  end
  -- Redis's own count can be missing or wrong after deletions, and it refuses to look past the highest id.
  local after = redis.pcall('XRANGE', stream, '(' .. group['last-delivered-id'], '+', 'COUNT', 1)
  local unread = type(after) == 'table' and after[1]
  local oldest = group.pending > 0 and redis.call('XPENDING', stream, ARGV[1], '-', '+', 1)[1] or unread
  row.pending, row.unread = row.pending + group.pending, row.unread + (unread and group.lag or 0)
  if unread and (group.lag or 0) == 0 then row.is_uncounted = true end
  if oldest then row.oldest_ms = math.min(row.oldest_ms or math.huge, tonumber(string.match(oldest[1], '^%d+'))) end
end

local function meters(key)
  if wanted == cjson.null then return by_name(redis.call('HGETALL', key)) end
  local amounts = {}
  for index, amount in ipairs(redis.call('HMGET', key, unpack(wanted))) do amounts[wanted[index]] = amount or nil end
  return amounts
end

local function read(name, events, control, dead, totals, view, state, its_meters)
  local row = {
    namespace = name,
    unread = 0,
    pending = 0,
    is_stale = redis.call('SISMEMBER', KEYS[1], name) == 1,
    has_decisions = redis.call('XLEN', control) > 0,
    dead = redis.call('HLEN', dead),
    totals = by_name(redis.call('HGETALL', totals)),
    view = cjson.decode(redis.call('HGET', view, ARGV[2]) or '{}'),
    state = by_name(redis.call('HGETALL', state)),
    meters = meters(its_meters),
  }
  row.halted_because = redis.call('GET', KEYS[2]) or row.state.held_because
  add_backlog(row, events)
  add_backlog(row, control)
  return cjson.encode(row)
end

for number = 1, #ARGV - 3 do
  local is_sound, row = pcall(read, ARGV[number + 3], unpack(KEYS, 7 * number - 4, 7 * number + 2))
  found[number] = is_sound and row or redis.error_reply(type(row) == 'table' and row.err or row)
end
return found
