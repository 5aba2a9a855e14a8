-- Swaps in some users' own views. A user stays stale if one of their sessions has changed since it was read.
--
-- KEYS  1 view, 2 state, 3 stale users, 4 listings, 5 own counts, 6 control, 7 a key that never exists
-- ARGV  1 the revision, 2 the generation and 3 the newest control entry that they were computed from; then for each
--       user: their key, the field and value of the tag, those of the body, what the view leaves out, and its counts
--       as JSON. An empty value deletes its field.
--
-- Returns 0, changing nothing, if the index has been replaced or something has been decided since.
local tip = redis.call('XREVRANGE', KEYS[6], '+', '-', 'COUNT', 1)[1]
if (tip and tip[1] or '') ~= ARGV[3] then return 0 end
if tonumber(redis.call('HGET', KEYS[2], 'generation') or 0) ~= tonumber(ARGV[2]) then return 0 end
redis.call('DEL', KEYS[7]) -- see essential.lua

local function set(key, field, value)
  if value == '' then redis.call('HDEL', key, field) else redis.call('HSET', key, field, value) end
end

-- Adds a user's counts to everyone's, or takes them away. The field of a total is its name after a #.
local function tally(user, sign)
  for name, count in pairs(cjson.decode(redis.call('HGET', KEYS[5], user) or '{}')) do
    if redis.call('HINCRBY', KEYS[5], '#' .. name, sign * count) == 0 then redis.call('HDEL', KEYS[5], '#' .. name) end
  end
end

for index = 4, #ARGV, 7 do
  local user = ARGV[index]
  local stale_since = redis.call('HGET', KEYS[3], user)
  if stale_since then -- otherwise a view at least as new has been published meanwhile
    set(KEYS[1], ARGV[index + 1], ARGV[index + 2])
    set(KEYS[1], ARGV[index + 3], ARGV[index + 4])
    set(KEYS[4], user, ARGV[index + 5])
    tally(user, -1)
    set(KEYS[5], user, ARGV[index + 6])
    tally(user, 1)
    if tonumber(stale_since) <= tonumber(ARGV[1]) then redis.call('HDEL', KEYS[3], user) end
  end
end
return 1
