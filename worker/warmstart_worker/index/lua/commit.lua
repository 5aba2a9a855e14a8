-- Replaces sessions' digests and their shares of the index, then acknowledges their entries.
--
-- KEYS  1 sessions, 2 postings, 3 totals, 4 tallies, 5 arms, 6 stale users, 7 common lessons, 8 recent lessons,
--       9 folded, 10 the filter, 11 the directory, 12 the cold stream, and its 13 erased entries, 14 damaged files and
--       15 files; 16 events, 17 control, 18 attempts, 19 state, 20 meters, 21 stale namespaces, 22 a key that never
--       exists, 23 the copy of the events that a purge may be making, 24 the archive, 25 the entries to wipe from it
-- ARGV  1 the plan, as JSON; then each change's new record, or '' to erase the session or have it go cold
--
-- Returns the keys of the sessions that were left alone because they, or the control stream, had changed meanwhile.
local sessions, postings, folded, filter, directory, cold = KEYS[1], KEYS[2], KEYS[9], KEYS[10], KEYS[11], KEYS[12]
local events, control, attempts, state = KEYS[16], KEYS[17], KEYS[18], KEYS[19]
local plan = cjson.decode(ARGV[1])

-- Redis does not undo a script that fails, so everything that could fail is checked before the first write.
local kinds = {
  'hash', 'zset', 'hash', 'hash', 'hash', 'hash', 'zset', 'zset', 'hash', 'string', 'hash', 'stream', 'set', 'set', 'zset',
  'stream', 'stream', 'hash', 'hash', 'hash', 'set',
}
for index, kind in ipairs(kinds) do
  local found = redis.call('TYPE', KEYS[index]).ok
  if found ~= kind and found ~= 'none' then
    return redis.error_reply('WRONGTYPE ' .. KEYS[index] .. ' should be a ' .. kind)
  end
end

if redis.call('EXISTS', events, control, state, sessions) == 0 then return {} end -- the namespace was dropped

local tip = redis.call('XREVRANGE', control, '+', '-', 'COUNT', 1)[1]
local policy_holds = (tip and tip[1] or '') == plan.control_tip
local conflicts, accepted = {}, {}
for index, change in ipairs(plan.changes) do
  local revision, current = revision_of(change.key, sessions, filter, directory)
  if policy_holds and revision == change.revision then
    change.record, change.current = ARGV[index + 1], current
    accepted[#accepted + 1] = change
  else
    conflicts[#conflicts + 1] = change.key
  end
end

redis.call('DEL', KEYS[22]) -- see essential.lua

local function call_with(command, key, values)
  for first = 1, #values, 1000 do
    redis.call(command, key, unpack(values, first, math.min(first + 999, #values)))
  end
end

local function add_row(name, value)
  local hash, bits = hashed(name)
  for _, place in ipairs(bits) do set_bit(filter, place) end
  local rows = redis.call('HGET', directory, bucket_of(hash)) or ''
  redis.call('HSET', directory, bucket_of(hash), rows .. '\n' .. string.sub(hash, 1, 16) .. ' ' .. value)
end

for _, change in ipairs(accepted) do
  if change.goes_cold then
    if redis.call('EXISTS', filter) == 0 then set_bit(filter, 2 ^ 28 - 1) end -- its whole size at once
    add_row(change.key, redis.call('XADD', cold, '*', 'key', change.key, 'record', change.current))
    for _, list in ipairs(change.found_by) do add_row(list, change.key) end
    redis.call('HSET', directory, 'cooled', plan.nonce)
  elseif change.cold_id ~= '' then
    redis.call('XDEL', cold, change.cold_id)
    redis.call('SADD', KEYS[13], change.cold_id)
  end
  if change.goes_cold or change.cold_id ~= '' then
    redis.call('HSET', directory, move_field(change.key), plan.nonce)
  end
end

local counter_keys = { totals = KEYS[3], tallies = KEYS[4], arms = KEYS[5], folded = folded, meters = KEYS[20] }
local sums = { totals = {}, tallies = {}, arms = {}, folded = {}, meters = {} }
local function count(counters, sign)
  for group, amounts in pairs(counters) do
    local sum = sums[group]
    for field, amount in pairs(amounts) do sum[field] = (sum[field] or 0) + sign * amount end
  end
end

local added, removed, touched, is_fact, changed, mined = {}, {}, {}, {}, false, false
for _, change in ipairs(accepted) do
  for _, item in ipairs(change.facts) do is_fact[item] = true end
  if change.record == '' then
    redis.call('HDEL', sessions, change.key)
  else
    redis.call('HSET', sessions, change.key, change.record)
  end
  for _, posting in ipairs(change.remove) do
    removed[#removed + 1] = posting
    touched[string.match(posting, '^[^|]*')] = true
  end
  for _, posting in ipairs(change.add) do
    added[#added + 1] = '0'
    added[#added + 1] = posting
    touched[string.match(posting, '^[^|]*')] = true
  end
  count(change.counted, 1)
  count(change.taken_back, -1)
  if change.erases then redis.call('HSET', state, 'holds_erased', 1) end
  changed, mined = changed or change.changed, mined or change.mined
end
call_with('ZREM', postings, removed)
call_with('ZADD', postings, added)

for group, amounts in pairs(sums) do
  for field, amount in pairs(amounts) do
    if amount ~= 0 and redis.call('HINCRBY', counter_keys[group], field, string.format('%.0f', amount)) == 0 then
      redis.call('HDEL', counter_keys[group], field)
    end
  end
end

local function rank(key, item, score)
  if score then redis.call('ZADD', key, score, item) else redis.call('ZREM', key, item) end
end
for list in pairs(touched) do
  local kind, item = string.sub(list, 1, 2), string.sub(list, 3)
  if kind == plan.witnesses then
    local from, to = '[' .. list .. '|', '(' .. list .. '}'
    local size = redis.call('ZLEXCOUNT', postings, from, to) + (redis.call('HGET', folded, list) or 0)
    local newest = size >= plan.quorum and redis.call('ZREVRANGEBYLEX', postings, to, from, 'LIMIT', 0, 1)[1]
    local sign = is_fact[item] and '-' or '' -- facts rank from the other end, so that they cannot crowd out lessons
    rank(KEYS[7], item, newest and sign .. size)
    rank(KEYS[8], item, newest and sign .. string.match(newest, '|(%d+)|'))
  end
end

local revision = 0
if plan.live then
  if changed then
    revision = redis.call('HINCRBY', state, 'revision', 1)
    redis.call('SADD', KEYS[21], plan.namespace)
  end
  if mined then redis.call('HDEL', state, 'buried_in_a_row', 'held_because') end
end
for _, change in ipairs(accepted) do
  for _, owner in ipairs(change.owners) do redis.call('HSET', KEYS[6], owner, revision) end
end

local done, dropped = {}, {}
for _, change in ipairs(accepted) do
  for _, id in ipairs(change.acknowledge) do done[#done + 1] = id end
  for _, id in ipairs(change.drop) do dropped[#dropped + 1] = id end
  if change.erases and redis.call('EXISTS', KEYS[24]) == 1 then call_with('SADD', KEYS[25], change.drop) end
end
call_with('XDEL', events, dropped)
call_with('XDEL', KEYS[23], dropped)
call_with('HDEL', attempts, done)
for _, id in ipairs(done) do
  redis.pcall('XACK', events, plan.group, id) -- with the group gone, the entry is delivered again and changes nothing
end
return conflicts
