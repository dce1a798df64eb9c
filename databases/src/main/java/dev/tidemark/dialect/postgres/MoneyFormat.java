package dev.tidemark.dialect.postgres;

import java.math.BigDecimal;
import java.util.regex.Pattern;
import org.apache.commons.lang3.StringUtils;

/**
 * How the session's {@code lc_monetary} spells money. Every locale writes all digits of the stored
 * number, and each has its own symbols, separators and way of saying minus.
 *
 * @param one the text of one unit of the currency
 */
record MoneyFormat(String one) {
  private static final Pattern AMOUNT = Pattern.compile("\\d(.*\\d)?");

  /** What a cast to {@code numeric} gives. */
  BigDecimal read(String text) {
    BigDecimal amount =
        new BigDecimal(StringUtils.getDigits(text))
            .movePointLeft(StringUtils.getDigits(one).length() - 1);
    return symbols(text).equals(symbols(one)) ? amount : amount.negate();
  }

  private static String symbols(String text) {
    return AMOUNT.matcher(text).replaceFirst("");
  }
}
