SELECT sold_on, item, province, units, revenue FROM sales
