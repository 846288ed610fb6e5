import currency from "./currency.json";

export const price = (amount: number): string => `${amount.toFixed(2)} ${currency.code}`;
