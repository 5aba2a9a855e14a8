"""Keys that their issuer marks, so that they can be told wherever they stand. The patterns are RE2.

The marks were checked against the default rules of gitleaks. Most keys are a prefix and a long random body, so those
are listed by prefix alone.
"""

B62 = "[A-Za-z0-9]"
B64 = "[A-Za-z0-9_-]"
_HEX = "[0-9a-fA-F]"

# These are distinctive even in the middle of a word.
ANYWHERE = (
    rf"gh[pousr]_{B62}{{20,}}",  # GitHub
    r"github_pat_\w{20,}",
    rf"gl(?:pat|rt|dt|ptt|cbt|ffct|ft|imt|agent|oas|soat)-{B64}{{20,}}(?:\.[0-9a-z.]{{9,}})?",  # GitLab
    rf"xox(?:e\.xox)?[abeoprs]-[0-9]{B64}{{8,}}",  # Slack
    rf"xapp-[0-9]-{B64}{{10,}}",
    rf"AIza{B64}{{30,}}",  # Google
    rf"GOCSPX-{B64}{{20,}}",
    r"ya29\.[\w.-]{20,}",
    rf"[sr]k_(?:live|test|prod)_{B62}{{16,}}",  # Stripe
    rf"whsec_{B62}{{20,}}",
    rf"pypi-Ag{B64}{{20,}}",
    rf"dckr_pat_{B64}{{20,}}",  # Docker
    rf"wst_{_HEX}{{12}}_{_HEX}{{48}}",  # warmstart's own
    rf"AGE-SECRET-KEY-1{B62}{{20,}}",
    rf"eyJ{B64}{{8,}}\.ey{B64}{{8,}}(?:\.{B64}*)?",  # JWT
)

# These also end ordinary words, so they count only at the start of one.
AT_A_WORD = (
    r"(?:AKIA|ASIA|ABIA|ACCA|A3T[A-Z0-9])[A-Z0-9]{16}\b",  # AWS
    rf"(?:(?:hf|npm|gsk|r8|sbp|lin_api|api_org|ntn|do[opr]_v1|shp(?:at|ss|ca|pa))_|xai-|pplx-){B62}{{30,}}",
    rf"(?:nvapi-|tvly-|lsv2_|hv[sb]\.|ATATT){B64}{{24,}}",
    rf"dapi{_HEX}{{32}}",  # Databricks
    rf"SG\.{B64}{{16,}}\.{B64}{{16,}}",  # SendGrid
    rf"[0-9]{{8,10}}:AA{B64}{{30,}}",  # Telegram
    r"[\w~.]{3}[0-9]Q~[\w~.-]{31,}",  # Azure
    rf"{B62}{{14}}\.atlasv1\.{B64}{{40,}}",  # Terraform
    rf"{_HEX}{{32}}-us[0-9]{{1,2}}\b",  # Mailchimp
    rf"(?:SK|key-){_HEX}{{32}}\b",  # Twilio, Mailgun
    rf"v1\.0-{_HEX}{{24}}-{_HEX}{{100,}}",  # Cloudflare
    rf"[ps]at\.{B64}{{22}}\.{B62}{{24}}\.{B62}{{20}}",  # Harness
    rf"access-(?:sandbox|development|production)-{_HEX}{{8}}-[0-9a-f-]{{27}}",  # Plaid
    rf"LTAI{B62}{{12,20}}\b|API-[A-Z0-9]{{26}}\b|EAA[AMC]{B62}{{100,}}",  # Alibaba, Octopus, Facebook
)

# A name may begin with one of these too, so the body must look random.
PREFIXES = (
    r"sk-|ops_eyJ|p8e-|CLOJARS_|dnkey-|dp\.(?:pt|st|sa|ct)\.|sl\.|duffel_(?:test|live)_|dt0c01\.|EZ[AT]K|FLWSECK"
    r"|fo1_|fm1[ar]_|fm2_|fio-u-|GR1348941|eyJrIjoi|glc_|glsa_|ico-|s-s4t2|NRAK-|NRII-|sha256~"
    r"|pscale_(?:tkn|oauth|pw)_|PMAK-|pnu_|pul-|rdme_|rubygems_|tk-us-|xkeysib-|sntry[su]_|sm_[aps]at_"
    r"|shippo_(?:live|test)_|sgp_|sq0(?:atp|csp)-|tfp_|AQVN|ZXlKaGJHY2lP"
)
