"""Whole reports, over the tables in claims.sql."""

REPORTS = {
    "monthly spend": """
        SELECT /*+ skewjoin(c) */ date_trunc('month', served) AS month, plan, count(*),
               sum(allowed * units * (1 - coinsurance)) AS paid
        FROM claim_lines l JOIN claims c ON c.id = l.claim JOIN members m ON m.id = c.member
        WHERE status IN ('paid', 'adjusted') GROUP BY 1, 2 ORDER BY 1, 2""",
    "denial rates": """
        SELECT /*+ skewjoin(c) */ specialty, state, count(*) AS claims,
               round(100.0 * count(*) FILTER (WHERE status = 'denied') / count(*), 2) AS denied,
               sum(CASE WHEN in_network THEN billed ELSE billed * 1.25 END) AS exposure
        FROM claims c JOIN providers p ON p.id = c.provider JOIN members m ON m.id = c.member
        GROUP BY 1, 2 HAVING count(*) > 20 ORDER BY 1, 2""",
    "price variance": """
        SELECT /*+ skewjoin(l) */ category, in_network, avg(allowed - list_price), max(allowed), sum(units)
        FROM claim_lines l JOIN services s ON s.code = l.service JOIN claims c ON c.id = l.claim
             JOIN providers p ON p.id = c.provider
        WHERE served >= date '2023-01-01' AND (p.name LIKE '%Hospital%' OR billed > 500) GROUP BY 1, 2""",
    "chronic patients": """
        SELECT /*+ skewjoin(c) */ industry, left(diagnosis, 1) AS chapter, count(DISTINCT m.id), sum(billed)
        FROM claims c JOIN members m ON m.id = c.member JOIN employers e ON e.id = m.employer
        WHERE status <> 'denied' AND born < date '1985-01-01' GROUP BY 1, 2""",
    "generic share": """
        SELECT /*+ skewjoin(r) */ extract(year FROM filled) AS year, class, sex,
               sum(cost) FILTER (WHERE generic) / sum(cost) AS share, sum(days)
        FROM prescriptions r JOIN drugs d ON d.id = r.drug JOIN members m USING (card) GROUP BY 1, 2, 3""",
    "costliest members": """
        SELECT /*+ skewjoin(c) */ m.id, card, plan, sum(allowed * units) AS cost, max(served)
        FROM members m JOIN claims c ON c.member = m.id JOIN claim_lines l ON l.claim = c.id
        WHERE served BETWEEN date '2024-01-01' AND date '2024-12-31' GROUP BY m.id ORDER BY 4 DESC, 1 LIMIT 100""",
    "contract savings": """
        SELECT /*+ skewjoin(c) */ specialty, extract(quarter FROM served) AS quarter,
               sum(billed * coalesce(discount, 0)) AS saved, count(*) - count(discount) AS uncovered
        FROM claims c JOIN providers p ON p.id = c.provider
             LEFT JOIN contracts k ON k.provider = c.provider AND served >= starts AND served < ends
        GROUP BY 1, 2""",
    "referral leakage": """
        SELECT /*+ skewjoin(c) */ coalesce(r.specialty, 'self') AS referred_by, state, count(*), sum(billed),
               avg(received::date - served) AS days_to_file
        FROM claims c LEFT JOIN providers r ON r.id = c.referrer JOIN providers p ON p.id = c.provider
             JOIN members m ON m.id = c.member
        WHERE NOT p.in_network OR r.in_network IS FALSE GROUP BY 1, 2""",
    "drugs without visits": """
        SELECT /*+ skewjoin(r) */ class, count(*), sum(cost)
        FROM prescriptions r JOIN members m USING (card) JOIN drugs d ON d.id = r.drug
        WHERE NOT EXISTS (SELECT FROM claims c
                          WHERE c.member = m.id AND served BETWEEN filled::date - 90 AND filled::date)
        GROUP BY 1""",
    "employer league": """
        WITH medical AS (SELECT /*+ skewjoin(claims) */ employer, sum(billed) AS total, count(*) AS claims
                         FROM claims JOIN members m ON m.id = member WHERE status = 'paid' GROUP BY 1),
             pharmacy AS (SELECT employer, sum(cost) AS total FROM prescriptions JOIN members USING (card) GROUP BY 1)
        SELECT name, claims, medical.total + coalesce(pharmacy.total, 0) AS total,
               rank() OVER (PARTITION BY industry ORDER BY medical.total DESC)
        FROM employers e JOIN medical ON medical.employer = e.id LEFT JOIN pharmacy ON pharmacy.employer = e.id""",
}
