-- Swaps in some users' own views. A user stays stale if one of their sessions has changed since it was read.
--
-- KEYS  1 view, 2 state, 3 stale users, 4 listings, 5 own counts
-- ARGV  1 the revision and 2 the generation that they were computed from; then for each user: their key, the field and
--       value of the tag, those of the body, what the view leaves out, and its counts as JSON. An empty value deletes
--       its field.

if tonumber(redis.call('HGET', KEYS[2], 'generation') or 0) ~= tonumber(ARGV[2]) then return 0 end

local function set(key, field, value)
  if value == '' then redis.call('HDEL', key, field) else redis.call('HSET', key, field, value) end
end

local function counts(field) return cjson.decode(redis.call('HGET', KEYS[5], field) or '{}') end

local totals = counts('')
for index = 3, #ARGV, 7 do
  local user = ARGV[index]
  local stale_since = redis.call('HGET', KEYS[3], user)
  if stale_since then -- otherwise a view at least as new has been published meanwhile
    set(KEYS[1], ARGV[index + 1], ARGV[index + 2])
    set(KEYS[1], ARGV[index + 3], ARGV[index + 4])
    set(KEYS[4], user, ARGV[index + 5])
    for name, count in pairs(counts(user)) do totals[name] = totals[name] - count end
    set(KEYS[5], user, ARGV[index + 6])
    for name, count in pairs(counts(user)) do totals[name] = (totals[name] or 0) + count end
    if tonumber(stale_since) <= tonumber(ARGV[1]) then redis.call('HDEL', KEYS[3], user) end
  end
end
if next(totals) then set(KEYS[5], '', cjson.encode(totals)) end
return 1
